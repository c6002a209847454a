#pragma once

#include <map>
#include <random>
#include <string>
#include <vector>

#include "support/text.hpp"

namespace memest::test {

/// Writes random bash from a grammar, in which «name» stands for one of that rule's forms.
/// Every script ends, and touches nothing outside its folder. `opaque` is a program to memest.
class ScriptGrammar {
 public:
  explicit ScriptGrammar(unsigned seed) : random_(seed) {}

  std::string write(std::string_view form, int depth = 0, bool is_in_function = false) {
    constexpr std::string_view kOpen = "«";
    constexpr std::string_view kClose = "»";
    std::string text;
    for (std::size_t at = form.find(kOpen); at != std::string_view::npos; at = form.find(kOpen)) {
      const std::size_t end = form.find(kClose, at);
      std::string name(form.substr(at + kOpen.size(), end - at - kOpen.size()));
      if (name == "statement" && depth > 1) name = "simple";
      if (name == "call") name = is_in_function ? "printer" : "function";
      const std::vector<std::string>& forms = rules().at(name);
      // The first form of each rule leads to an end.
      const std::string& chosen = forms[depth > 6 ? 0 : random_() % forms.size()];
      text += std::string(form.substr(0, at)) +
              write(chosen, depth + 1, is_in_function || name == "body");
      form.remove_prefix(end + kClose.size());
    }
    return text += form;
  }

 private:
  using Rules = std::map<std::string, std::vector<std::string>>;

  /// Forms are parted by ¦.
  static const Rules& rules() {
    static const Rules kRules = [] {
      Rules result;
      for (const auto& [name, forms] : kForms) {
        std::string text = forms;
        for (std::size_t at = text.find("¦"); at != std::string::npos; at = text.find("¦")) {
          text.replace(at, std::string_view("¦").size(), "\n");
        }
        for (const std::string& form : split(text, "\n")) {
          if (!trim(form).empty()) result[name].emplace_back(trim(form));
        }
      }
      return result;
    }();
    return kRules;
  }

  static constexpr std::pair<const char*, const char*> kForms[] = {
      {"text", "A ¦ B ¦ C"},
      {"any", "A ¦ B ¦ C ¦ N ¦ M ¦ E ¦ U"},
      {"count", "N ¦ M"},
      {"list", "L ¦ K"},
      {"digit", "1 ¦ 0 ¦ 2 ¦ 3"},
      {"plain", "ab ¦ 7B ¦ 7b ¦ x,y ¦ a:b::c ¦ p/q.r ¦ 12 ¦ ,a, ¦ Ab"},
      {"pattern", "a* ¦ *b ¦ 7B ¦ ?b ¦ [a-c]* ¦ *,* ¦ * ¦ \"$«text»\" ¦ */ ¦ .* ¦ b"},
      {"sum", R"sh(«digit» ¦ «count» ¦ $«count» ¦ «sum» + «sum» ¦ («sum») * «digit» ¦ «sum» - 1
        («sum») / 2 ¦ («sum») % 3 ¦ («sum» > «sum» ? «sum» : 5) ¦ («sum» && «sum») ¦ ${#«list»[@]}
        («count»++) ¦ («count» += 2) ¦ (1 << «digit») ¦ !«count» ¦ ${#«text»})sh"},
      {"expansion", R"sh($«text» ¦ ${«any»} ¦ $«count» ¦ ${«any»:-«plain»} ¦ ${«any»-«plain»}
        ${«any»:+«word»} ¦ ${«any»+set} ¦ ${E:=«plain»} ¦ ${«text»#«pattern»} ¦ ${«text»##«pattern»}
        ${«text»%«pattern»} ¦ ${«text»%%«pattern»} ¦ ${«text»/b/«digit»} ¦ ${«text»//,/ } ¦ ${#«any»}
        ${«text»^^} ¦ ${«text»,} ¦ ${«text»:«digit»} ¦ ${«text»:«digit»:«digit»} ¦ ${«text»: -1}
        ${«list»[@]} ¦ ${«list»[*]} ¦ ${«list»[«digit»]} ¦ ${«list»[«digit»]:-none} ¦ ${#«list»[@]}
        ${«list»[@]:«digit»:2} ¦ ${«list»[@]: -1} ¦ ${«list»[@]/a/z} ¦ ${!P} ¦ $@ ¦ $* ¦ $# ¦ ${1:-no}
        ${@:2} ¦ $((«sum»)) ¦ $(echo «word») ¦ $(«simple»; echo $«any») ¦ `echo $«text»` ¦ $(«call» «word»)
        $(expr «digit» + 2) ¦ $(seq «digit») ¦ ${T[«key»]:-none} ¦ $(basename "$«text»/z")
        $(dirname «plain») ¦ $(echo -e 'a\tb') ¦ $(opaque «plain»))sh"},
      {"key", "one ¦ two"},
      {"word", R"sh(«plain» ¦ «plain» ¦ «expansion» ¦ «expansion» ¦ "«expansion»" ¦ "«expansion»"
        x«expansion» ¦ "a «expansion»"«plain» ¦ 'p  q' ¦ "" ¦ ' a , b ' ¦ a\ b ¦ $'a\tb' ¦ '$A')sh"},
      {"words", "«word» ¦ «word» «word» ¦ «word» «word» «word» ¦ «word» v{1,2} ¦ {1..3} ¦ «word»"},
      {"test", R"sh(true ¦ false ¦ [ -n $«any» ] ¦ [ -z $«any» ] ¦ [ -n "$«any»" ] ¦ [ -z "$«any»" ]
        [ "$«text»" = «plain» ] ¦ [ $«text» != «plain» ] ¦ [ "$«count»" -gt «digit» ] ¦ [ $«any» ]
        [[ $«text» == «pattern» ]] ¦ [[ $«text» != «pattern» && $«count» -le 2 ]] ¦ [[ -v «any» ]]
        [[ $«text» =~ ^7b ]] ¦ ((«sum»)) ¦ ! [ $# -eq «digit» ] ¦ false | true ¦ true | false
        «call» «word» ¦ (exit «digit») ¦ opaque «digit» ¦ [ -f part.sh ] ¦ { «test» && «test»; }
        { «test» || «test»; } ¦ test "$«text»" = ab -o "$«count»" -lt 2)sh"},
      {"declare", "export ¦ declare ¦ local ¦ typeset ¦ command export ¦ builtin declare"},
      {"separators", ", ¦ : ¦ ', ' ¦ '' ¦ $' \\t\\n' ¦ $'\\n'"},
      {"simple", R"sh(«text»=«word» ¦ «text»=«word» ¦ «text»+=«word» ¦ «count»=$((«sum»)) ¦ : «word»
        «list»=(«words») ¦ «list»+=(«words») ¦ «list»[«digit»]=«word» ¦ unset '«list»[«digit»]'
        T[«key»]=«word» ¦ unset «text» ¦ let '«count» += 1' ¦ ((«count» = «sum»)) ¦ set -- «words»
        shift ¦ «declare» «text»=«plain» «text»="$«text»" ¦ «declare» N=«digit» M=$((N * 4))
        export "«text»=«plain»" ¦ declare -«case» «text» ¦ declare -i «count» ¦ IFS=«separators»
        unset IFS ¦ IFS=«separators» read -r «text» «text» <<< "«expansion»" ¦ read «text» <<< «word»
        IFS=«separators» read -ra «list» <<< "$«text»" ¦ set «sign»o pipefail ¦ set «sign»a
        shopt -«switch» nocasematch ¦ shopt -«switch» lastpipe ¦ eval '«text»=$«any»'
        eval "«text»=«plain»" ¦ «text»=«plain» true ¦ put «text» «word» ¦ «test»; «count»=$?
        echo «plain» | read «text» ¦ printf -v «text» %s «plain» ¦ «text»=$(bash -c 'echo ${A:-no}'))sh"},
      // A function's body calls no function, or the script might never end.
      {"body", "local «text»=$1; «simple»; «test» && return «digit»; «simple»; echo \"$«text»\""},
      {"function", "f"},
      {"printer", "echo"},
      {"case", "u ¦ l"},
      {"sign", "- ¦ +"},
      {"switch", "s ¦ u"},
      {"block", "«simple» ¦ «simple»; «simple» ¦ «statement»"},
      {"statement", R"sh(«simple» ¦ «simple» ¦ «simple» ¦ «simple» ¦ «simple» ¦ «simple» ¦ «simple»
        if «test»; then «block»; fi ¦ if «test»; then «block»; elif «test»; then «block»; else «block»; fi
        «test» && { «block»; } ¦ «test» || { «block»; } ¦ ( «block» ) ¦ { «block»; } | cat
        case «word» in «pattern») «block»;; «pattern» | ab) «block»;& *) «block»;; esac
        for «text» in «words»; do «block»; done ¦ for ((i = 0; i < «digit»; i++)); do «count»=$((«sum»)); done
        for x in «words»; do «test» && «leave»; «block»; done ¦ { «block»; } & wait
        while [ $# -gt 0 ]; do «text»+=$1; shift; done ¦ f «words» ¦ «text»=«plain» f «word»
        { «test» && f() { «text»=«plain»; }; } ¦ ( f() { A=inner; } ) ¦ unset -f f ¦ source ./part.sh
        . "$(dirname "$0")/part.sh" «word» ¦ source "$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/part.sh"
        while read -r x; do «text»=$«text»; «text»=$x; done < lines.txt ¦ «blind»)sh"},
      {"leave", "break ¦ continue"},
      {"blind", R"sh(eval "$(opaque N=«digit»)" ¦ export $(opaque M=«digit»)
        opaque N=«digit» > made.sh; . ./made.sh)sh"},
  };

  std::mt19937 random_;
};

}  // namespace memest::test
