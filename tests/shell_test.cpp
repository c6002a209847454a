#include <catch2/catch.hpp>

#include "readers/shell/launch.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

Launch launch_of(const std::string& script, const ScriptInputs& inputs = {}) {
  return read_launch({"s.sh", script}, inputs,
                     {[](std::string_view word) { return word == "--train"; }});
}

/// With `go`, which starts training with its own arguments, defined on the same line.
Launch launch_with_go(const std::string& script, const ScriptInputs& inputs = {}) {
  return launch_of(R"(go() { python t.py --train "$@"; }; )" + script, inputs);
}

/// <certain>, [conditional], {unknown} or (unset).
std::string drawn(const ScriptWord& word) {
  if (word.is_unset) return "()";
  if (word.is_conditional) return "[" + word.text + "]";
  return word.unknown.empty() ? "<" + word.text + ">" : "{" + word.text + "}";
}

std::string drawn(const Launch& launch) {
  std::string text;
  for (const ScriptWord& word : launch.arguments) {
    if (word.text != "--train") text += drawn(word);
  }
  return text;
}

std::string words(const std::string& script, const ScriptInputs& inputs = {}) {
  return drawn(launch_with_go(script, inputs));
}

/// The remedies for the last argument.
std::string remedies(const std::string& script) {
  const Launch launch = launch_with_go(script);
  std::string text;
  for (const std::string& remedy : launch.arguments.back().unknown) text += remedy + ";";
  return text;
}

std::string devices_of(const std::string& launcher, const ScriptInputs& inputs = {}) {
  const Launch launch = launch_of(launcher + " t.py --train", inputs);
  return launch.devices ? drawn(*launch.devices) : "none";
}

std::string times(int count, const std::string& text) {
  std::string result;
  for (int turn = 0; turn < count; ++turn) result += text;
  return result;
}

}  // namespace

// The expected words of the first five cases are those that bash 5.2 gives.

TEST_CASE("quotes, comments and redirections are bash's", "[shell]") {
  CHECK(words(R"sh(go a\ b 'c  $d' "e \"f\" \g" $'h\'i' "" j#k # l)sh") ==
        R"(<a b><c  $d><e "f" \g><h'i><><j#k>)");
  CHECK(words(R"sh(go a \
  "b \
c" 2>&1 | cat)sh") == "<a><b c>");
  CHECK(words(R"sh(A="
  --x 1 \
  --y 2
"; go $A; A=late)sh") == "<--x><1><--y><2>");
  CHECK(words("cat <<-'END' >/dev/null\n\tgo it's not this\n\tEND\ngo this") == "<this>");
  CHECK(words(R"sh(N=3; A=$(cat <<END
--n $N "q"
END
); go $A)sh") == R"(<--n><3><"q">)");
  CHECK(words("read -r -d '' A <<END\n--n 3\n--m 4\nEND\ngo $A") == "<--n><3><--m><4>");
  CHECK(words("A=1; (A=2); { B=3; }; A=4 true; A=5 | true; go $A $B") == "<1><3>");
}

TEST_CASE("parameters expand in every common form", "[shell]") {
  CHECK(
      words(
          R"sh(E=; go ${U:-a} ${E:-b} "${E-c}" ${U-d e} "${U:-f g}" ${E:+h} ${E+i} ${U:=j} $U ${U:?})sh") ==
      "<a><b><><d><e><f g><i><j><j><j>");
  CHECK(
      words(
          R"sh(P=a/b/c.tar.gz; go ${#P} ${P#*/} ${P##*/} ${P%.*} ${P%%.*} "${P#"a/"}" ${P%[[:alpha:]]})sh") ==
      "<12><b/c.tar.gz><c.tar.gz><a/b/c.tar><a/b/c><b/c.tar.gz><a/b/c.tar.g>");
  CHECK(words("P=a,b,a; go ${P/a/x} ${P//,/ } ${P/#a/y} ${P/%a/z} ${P//[!,]} ${P^^} ${P^}") ==
        "<x,b,a><a><b><a><y,b,a><a,b,z><,,><A,B,A><A,b,a>");
  CHECK(words("P=abcdef; N=P; go ${P:2} ${P:1:2} ${P: -2} ${P:1:-1} ${!N}") ==
        "<cdef><bc><ef><bcde><abcdef>");
  CHECK(words(R"sh(set -- 1 '2 3' 4 5 6 7 8 9 10 11; go $# ${10} $10 "${@:2:2}" "${*:1:2}")sh") ==
        "<10><11><10><2 3><4><1 2 3>");
  CHECK(words(R"sh(set -eo pipefail; set -- a b 'c d'; shift 2; go "$@" $*)sh") == "<c d><c><d>");
  CHECK(
      words(
          R"sh(A=(a 'b c'); A+=(d); A[5]=e; go "${A[@]}" ${#A[@]} ${A[1]} $A "${!A[@]}" "${A[*]:1:2}")sh") ==
      "<a><b c><d><e><4><b><c><a><0><1><2><5><b c d>");
  CHECK(
      words(
          R"sh(A=(a b c); unset 'A[1]'; B=(); go ${A[@]} "${B[@]}" ${A[@]/c/d} ${B[@]+"${B[@]}"})sh") ==
      "<a><c><a><d>");
  CHECK(
      words(
          "declare -A L=([7B]=32 [70B]=80); S=70B; L[x]=1; go ${L[$S]} ${L[y]:-0} $((L[x] + 1))") ==
      "<80><0><2>");
  CHECK(
      words(
          R"sh(declare -i N=2*3; N+=1; export "S=a$N"; S+=b; X=1; unset X; go $N $S ${X:-none})sh") ==
      "<7><a7b><none>");
}

TEST_CASE("arithmetic has bash's operators", "[shell]") {
  CHECK(words("N=5; go $((1+2*3)) $((-2**2)) $((2**3**2)) $((-7/2)) $((N%3)) $[N<<2] "
              "$((~N&15|16^1))") == "<7><4><512><-3><2><20><27>");
  CHECK(words("go $((0x10+010+2#11+10#08)) $((1<2)) $((2<=1)) $((3!=3)) $((!0)) $((0&&1/0)) "
              "$((0?1:2))") == "<35><1><0><0><1><0><2>");
  CHECK(
      words(
          "N=1; ((N++)); let N*=5 'M = N - 1'; E=N+1; go $((--N)) $M $((E*2)) $((N>8?N-=2:0,N))") ==
      "<9><9><20><7>");
  CHECK(
      words(R"sh(N=6; go $(expr $N \* 2 + 1) `echo $N` "$(echo a; echo b >&2)" $(seq 2 3 8))sh") ==
      "<13><6><a><2><5><8>");
}

TEST_CASE("tests, branches and loops take bash's path", "[shell]") {
  CHECK(
      words(
          R"sh(A=7B; E=; [ $A = 7B -a ! -n "$E" ] && R=a; test 2 -ge 3 || R+=b; [ -z $U ] && R+=c; go $R)sh") ==
      "<abc>");
  CHECK(
      words(
          R"sh(A=llama-7B; [[ $A == llama* && ( $A != *"?B" || 1 -gt 2 ) && $A =~ 7B$ ]] && go yes)sh") ==
      "<yes>");
  CHECK(
      words(R"sh(E=; if [ $E = a ]; then go a; elif [ "x$U" = x ]; then go b; else go c; fi)sh") ==
      "<b>");
  CHECK(
      words(
          "case 13B in 7B) R=a ;; (1?B | x) R=b ;& y) R+=c ;;& *B) R+=d ;; *) R=e; esac; go $R") ==
      "<bcd>");
  CHECK(words("for i in {1..3} x; do [ $i = 2 ] && continue; R+=$i; done; go $R") == "<13x>");
  CHECK(words("for ((i=0; i<9; i++)); do for j in a b; do ((i==2)) && break 2; R+=$i$j; done; "
              "done; go $R") == "<0a0b1a1b>");
  CHECK(words("for i in 1 2; do for j in a b; do R+=$i$j; continue 2; done; R+=no; done; go $R") ==
        "<1a2a>");
  CHECK(words("N=0; until ((N>2)); do N=$((N+1)); done; ! false; go $N $?") == "<3><0>");
  CHECK(words("set -- -t 2 z; while [[ $# -gt 0 ]]; do case $1 in -t) T=$2; shift;; esac; shift; "
              "done; go $T") == "<2>");
  CHECK(words("set -- -t 2 -v; while getopts t:v o; do R+=$o${OPTARG:-}; OPTARG=; done; go $R") ==
        "<t2v>");
}

TEST_CASE("functions, eval and inner shells are followed", "[shell]") {
  CHECK(words("f() { local A=$1; B=$A; return 1; B=no; }; A=1; f 2 || go $A $B") == "<1><2>");
  CHECK(words("function twice { echo $(($1 * 2)); }; go $(twice $(twice 3))") == "<12>");
  CHECK(words(R"sh(C="go --f '([0]*3+[1]*5)'
 --g \$N"; N=2; echo $C; eval $C)sh") == "<--f><([0]*3+[1]*5)><--g><2>");
  CHECK(words("export N=2; bash -c 'python t.py --train $N $1' name one") == "<2><one>");
  CHECK(words(R"sh(go a; exit 0
fi ")sh") == "<a>");
}

TEST_CASE("an unknown value names its root cause", "[shell]") {
  CHECK(words("go --a $U --b x$U \"$1\" ${U:?}") == "<--a>()<--b>{x}(){}");
  CHECK(remedies("A=$U; B=$((A * 2)); eval go $B") == "$U is never set: pass --env U=VALUE;");
  CHECK(remedies("set -- a; shift; A=$1; go $A") ==
        "$2 is not given: pass the script's arguments after --;");
  CHECK(remedies("N=$(nproc); M=$((N + 1)); go $M") ==
        "$N comes from a command, which memest does not run: pass --env N=VALUE;");
  CHECK_THAT(remedies("go $((1 / 0))"), Catch::Contains("'1 / 0' on line 1 divides by zero"));
  CHECK_THAT(remedies("go $((2 ** 64))"), Catch::Contains("64 bits"));
  CHECK_THAT(remedies("go $((1.5 * 2))"), Catch::Contains("not whole-number arithmetic"));
  CHECK(words("A=($(ls)); read B; go ${A[3]:-1} $B $(echo a | wc -l) $(<f)") == "{}{}{}{}");
  CHECK(words("go $HOME $PATH") == "()()");
}

TEST_CASE("--env replaces an unknown value but not a known one", "[shell]") {
  const ScriptInputs inputs{{{"A", "8"}}, {"one"}};
  CHECK(words("go $A $1", inputs) == "<8><one>");
  CHECK(words("A=`nproc`; go $A", inputs) == "<8>");
  CHECK(words("A=$2; go $A", inputs) == "<8>");
  CHECK(words("if [ -f x ]; then A=1; else A=2; fi; go $A", inputs) == "<8>");
  CHECK(words("A=4; go $A", inputs) == "<4>");
  CHECK(words("A=\"--data $U\"; go $A", inputs) == "<--data>()");
}

TEST_CASE("the arms of an undecided branch are merged", "[shell]") {
  CHECK(words("A='--a 1'; [ -d x ] && A+=' --b 2'; eval go $A") == "<--a><1>[--b][2]");
  CHECK(words("A=(--a); if ls; then A+=(--b); else A+=(--c); fi; go ${A[@]}") == "<--a>[--b][--c]");
  CHECK(words("if ls; then A=--a N=1 M=3; else A=--b N=2 M=3; fi; go \"$A\" $N $M") ==
        "[--a][--b]{}<3>");
  CHECK(words("A=\"--f 'a c'\"; ls && A=\"--f 'a b'\"; eval go $A") == "<--f>[a b][a c]");
  CHECK(words("ls && A=--size=$U; go $A") == "{--size=}");
  CHECK(words("N=1; if [ ! -f x ]; then N=2; exit 1; fi; go $N") == "<1>");
  CHECK(words("f() { N=1; ls && return; N=2; M=3; }; M=3; f; go $N $M") == "{}<3>");
  CHECK(words("for i in 1 2; do N=$i; ls && break; done; go $N") == "{}");
  CHECK(words("N=0; while read x; do N=1; done <f; go $N") == "{}");
  CHECK(words("N=0; while true; do ((N++)); ls && break; done; go $N") == "{}");
  CHECK(words("while true; do go a; sleep 1; done") == "<a>");
  CHECK(words("if ls; then go a --b; else go a; fi") == "<a>[--b]");
  CHECK(words("if ls; then go a; exit; fi") == "<a>");
  CHECK(remedies("case $1 in a) N=1;; b) N=2;; *) exit 1;; esac; go $N") ==
        "$1 is not given: pass the script's arguments after --;");
  CHECK_THAT(remedies("N=1; [ -f x ] && N=2; go $N"), Catch::Contains("pass --env N=VALUE"));
}

TEST_CASE("launchers give the device count", "[shell]") {
  CHECK(devices_of("torchrun --nproc-per-node=8 --nnodes 4") == "<32>");
  CHECK(devices_of("python3 -u -m torch.distributed.launch --nproc_per_node 8 --use_env") == "<8>");
  CHECK(devices_of("ft_launcher --nnodes 1:3 --nproc_per_node 2 --node_rank $U") == "<6>");
  CHECK(devices_of("msrun --local_worker_num 8 --worker_num 16") == "<16>");
  CHECK(devices_of("deepspeed --num_nodes 2 --num_gpus 4") == "<8>");
  CHECK(devices_of("mpirun -np 12 python") == "<12>");
  CHECK(devices_of("srun -N2 --gres=gpu:h100:4 python") == "<8>");
  CHECK(devices_of("python") == "none");
  CHECK(devices_of("torchrun $U") == "{}");
  CHECK(devices_of("torchrun --nproc_per_node gpu") == "{}");
  const std::string batch = "#SBATCH -N 4 # nodes\n#SBATCH --ntasks-per-node=8\n##SBATCH -N 9\n";
  CHECK(devices_of(batch + "srun python") == "<32>");
  CHECK(devices_of(batch + "srun python", {{{"SLURM_NNODES", "2"}}, {}}) == "<16>");
  CHECK(devices_of(batch + "srun -N 1 python") == "<8>");
  CHECK(devices_of(batch + "srun torchrun --nnodes $SLURM_NNODES --nproc_per_node 2") == "<8>");
  CHECK(launch_of("C='python t.py --train'; srun -l -n 6 sh -c \"$C\"").devices->text == "6");
}

TEST_CASE("the last launch is read, with its program, lines and environment", "[shell]") {
  const Launch launch = launch_of(
      "source env.sh; export A=1 B=$(date); C=2\n"
      "python old.py --train\n"
      "O='--x\n--y'\n"
      "D=3 env E=4 torchrun $ROOT/new.py --first --train $O $U\n"
      "echo python no.py --train\n");
  CHECK(launch.program == "new.py");
  CHECK(drawn(launch) == "<--first><--x><--y>()");
  CHECK(launch.arguments[3].line == 4);
  CHECK(launch.arguments[4].line == 5);
  CHECK(launch.environment ==
        std::map<std::string, std::string>{{"A", "1"}, {"D", "3"}, {"E", "4"}});
  REQUIRE(launch.notes.size() == 2);
  CHECK_THAT(launch.notes[0], Catch::Contains("2 times; the last, on line 5"));
  CHECK_THAT(launch.notes[1], Catch::Contains("line 1 sources 'env.sh'"));
  CHECK(launch_of("torchrun --nnodes 1 -m my.module --a --train").program == "my.module");
  CHECK(drawn(launch_of("torchrun --nnodes 1 $SCRIPT --a b --train")) == "<--a><b>");
}

TEST_CASE("a plain file of flags keeps operators as text", "[shell]") {
  const Launch launch =
      launch_of("# it's a note\n--a Et*2|(tt|)*5t \\\n--b ([0]*3+[1]*11) # more\n--c 'd e' \\ \n");
  CHECK(launch.program.empty());
  CHECK(!launch.devices);
  CHECK(drawn(launch) == "<--a><Et*2|(tt|)*5t><--b><([0]*3+[1]*11)><--c><d e>");
  CHECK(launch.arguments[2].line == 3);
}

TEST_CASE("a script that cannot launch is refused with the likely cause", "[shell]") {
  using Catch::Contains;
  CHECK_THROWS_WITH(words("\nif [ -z \"$1\" ]; then\necho usage; exit 1; fi; go"),
                    "s.sh:3: the script exits before it starts training, saying 'usage'; $1 is not "
                    "given: pass the script's arguments after --");
  CHECK_THROWS_WITH(words("[ $# -lt 2 ] && exit 1; go"), Contains("arguments after --"));
  CHECK_THROWS_WITH(words("python t.py $FLAGS"), Contains("no command") && Contains("--env FLAGS"));
  CHECK_THROWS_WITH(launch_of(""), Contains("s.sh:1: no command"));
  CHECK_THROWS_WITH(words("\nA=\"open\n\ngo"), Contains("s.sh:2: what starts here lacks its \""));
  CHECK_THROWS_WITH(words("\nif true; then\ngo"),
                    Contains("s.sh:2: what starts here lacks its fi"));
  CHECK_THROWS_WITH(words("go --f ([0]*3)"), Contains("would not accept '([0]*3)'"));
  CHECK_THROWS_WITH(words("done"), Contains("would not accept 'done'"));
}

TEST_CASE("every way to run away ends at a named limit", "[shell]") {
  using Catch::Contains;
  for (const char* opener : {"( ", "$(", "${A:-", "{ ", "if ", "f() "}) {
    CHECK_THROWS_WITH(words(times(100, opener)), Contains("limit of 64 levels"));
  }
  CHECK_THROWS_WITH(words("A=A; go $((A))"), Contains("limit of 64 levels"));
  CHECK_THROWS_WITH(words("f() { f; }; f"), Contains("limit of 256 levels"));
  CHECK_THROWS_WITH(words("A='eval $A'; eval $A"), Contains("limit of 256 levels"));
  CHECK_THROWS_WITH(words("while :; do :; done"), Contains("limit of 10000 turns"));
  CHECK_THROWS_WITH(words("go {1..99999999999}"), Contains("steps"));
  CHECK_THROWS_WITH(words("A=x; " + times(40, "A=$A$A; ")), Contains("limit of 16 MiB"));
  CHECK(words("[[ " + times(200, "a") + " == " + times(50, "*a") + "b ]] || go no") == "<no>");
}

TEST_CASE("patterns remove and replace what they do in bash", "[shell]") {
  CHECK(words("A=a/b/c.d.e; go ${A#*/} ${A##*/} ${A%.*} ${A%%.*} ${A#x}") ==
        "<b/c.d.e><c.d.e><a/b/c.d><a/b/c><a/b/c.d.e>");
  CHECK(words("A=ab1ab2; go ${A/b?/-} ${A//[[:digit:]]/-} ${A/#a*1/-} ${A/%b*/-} ${A//[!a]}") ==
        "<a-ab2><ab-ab-><-ab2><a-><aa>");
  CHECK(words("A='" + times(400, "--some-flag 1 ") + "x'; A=${A//--some-flag 1 }; go $A") == "<x>");
  CHECK(words("A='x" + times(400, " --some-flag 1") + "'; go ${A%% --some*}") == "<x>");
}

TEST_CASE("a config file's value expands its variables and stays one word", "[shell]") {
  const ScriptInputs inputs{.variables = {{"A", "0"}, {"A", "1 2"}}};
  const auto expanded = [&](const char* text) { return expand_variables(text, "f", 7, inputs); };
  CHECK(drawn(expanded("'$A'  ${A}x ${B:-3 4} (t|)*2")) == "<'1 2'  1 2x 3 4 (t|)*2>");
  CHECK(drawn(expanded("${B:-3  4}")) == "<3  4>");
  CHECK(drawn(expanded("$B/data")) == "{/data}");
  CHECK(expanded("$B").unknown.at(0) == "$B is never set: pass --env B=VALUE");
  CHECK(expanded("$A").line == 7);
  CHECK_THROWS_WITH(expanded("${A"), Catch::Contains("f:7:"));
}

TEST_CASE("flags cut off from their command are noted, and start no training", "[shell]") {
  for (const std::string cut : {"\n", " \\\n\n", " \\\n# --old \\\n"}) {
    const Launch launch = launch_of("python t.py --train --a" + cut + "  --b --train\n");
    CHECK(drawn(launch) == "<--a>");
    REQUIRE(launch.notes.size() == 1);
    CHECK_THAT(launch.notes[0], Catch::Contains("starts with '--b'"));
  }
  CHECK(launch_of("python t.py --train --a\n  data.length=$N\n").notes.size() == 1);
}

TEST_CASE("a space after a backslash is read as meant, with a warning", "[shell]") {
  const Launch launch = launch_of("python t.py --train --a \\ \n --b \\  # why\n c.d=1");
  CHECK(drawn(launch) == "<--a><--b><c.d=1>");
  CHECK_THAT(join(launch.warnings), Catch::Contains("s.sh:2: a space after a backslash"));
}

TEST_CASE("IFS splits words and input, and joins arrays", "[shell]") {
  CHECK(words("V=0,1,,3; O=$IFS; IFS=,; G=($V); J=\"${G[*]}\"; go a,b $V; IFS=$O") ==
        "<a,b><0><1><><3>");
  CHECK(words("V=0,1,2; O=$IFS; IFS=,; G=($V); J=\"${G[*]}\"; IFS=$O; go ${#G[@]} $J") ==
        "<3><0,1,2>");
  CHECK(words("IFS=, read -ra G <<< 4,5; IFS=: read A B <<< a:b:c; go ${G[1]} $A $B") ==
        "<5><a><b:c>");
  CHECK(words("V=a,b; IFS=$(ls); go $V \"$V\"") == "{}<a,b>");
}

TEST_CASE("declarations expand first, and keep their attributes", "[shell]") {
  CHECK(words("B=1; export B=2 S=$((B*4)); command export T=5; go $B $S $T") == "<2><4><5>");
  CHECK(words("declare -u U=7b; declare -l L; L=AB; local X=1; go $U $L ${X:-no}") ==
        "<7B><ab><no>");
  CHECK(words("put() { local -n out=$1; out=2; }; S=1; put S; go $S ${out:-no}") == "<2><no>");
  CHECK(words("A=1; set -a; B=2; bash -c 'python t.py --train ${A:-no} $B'") == "<no><2>");
  CHECK_THROWS_WITH(words("declare -n a=b b=a; go $a"), Contains("leads in a circle"));
}

TEST_CASE("options, statuses and background jobs are bash's", "[shell]") {
  CHECK(words("shopt -s nocasematch; case 7b in 7B) go yes;; *) go no;; esac") == "<yes>");
  CHECK(words("false | true; A=$?; set -o pipefail; (exit 3) | true; go $A $?") == "<0><3>");
  CHECK(words("S=1; f() { S=2; }; f & wait; unset -f f; f; go $S") == "<1>");
  CHECK(words("[ -n $U ] && R=a; [ -n \"$U\" ] && R+=b; go $R") == "<a>");
  CHECK(words("if ls; then f() { S=1; }; else f() { S=2; }; fi; f; go $S") == "{}");
  CHECK(words("E=; [[ $E == * ]] && go yes") == "<yes>");
  CHECK(words("f() { export A=2; }; A=0; A=1 f; go $A") == "<2>");
  CHECK(words("ls || declare -u A; A=b; M=1; go $A \"${M:+$'x'}\"") == "{}{}");
  CHECK(words("F=(data/*); go ${#F[@]} a{1,2} {01..03}") == "{}<a1><a2>{{01..03}}");
  CHECK_THAT(launch_with_go("shopt -s xpg_echo; go").warnings.at(0), Contains("'xpg_echo'"));
}

TEST_CASE("a shift past an argument that may be absent leaves unknown ones", "[shell]") {
  CHECK(words("set -- a b c; ls && shift; shift; go $1") == "{}");
  CHECK(words("set -- '' b c; ls && shift; shift; go $1") == "{}");
  CHECK(words("set -- a b; ls && set -- a b c; shift; go $1") == "<b>");
  CHECK(words("set -- $(ls) b; shift; go $1") == "<b>");
}

TEST_CASE("an index is unknown where an undecided branch may have moved the items", "[shell]") {
  CHECK(words("K=(); ls || K[1]=a; unset 'K[0]'; go ${K[@]}") == "{}");
  CHECK(words("K=(); ls || K[1]=a; K[0]=b; go ${K[@]}") == "{}");
  CHECK(words("K=([1]=a [2]=b); ls && K+=(c); go ${K[1]}") == "{}");
  CHECK(words("K=(a); ls && K+=(c); K[0]=b; go ${K[@]}") == "<b>[c]");
}

TEST_CASE("changing one item does not drop the other words that a command gave", "[shell]") {
  CHECK(words("K=($(ls)); K[0]=x; go ${K[@]}") == "{}");
  CHECK(words("K=($(ls)); unset 'K[0]'; go ${K[@]}") == "{}");
  CHECK(words("K=(a $(ls)); K[0]=x; go ${K[@]}") == "<x>{}");
  CHECK(words("K=($(ls)); K=(x); go ${K[@]}") == "<x>");
}

TEST_CASE("a command's input is expanded without the command's own variables", "[shell]") {
  CHECK(words(R"sh(set -- a b; IFS=, read A B <<< "$*"; go "$A" "$B")sh") == "<a b><>");
  CHECK(words("A=1; A=2 read B <<END\n$A\nEND\ngo $B") == "<1>");
}

TEST_CASE("a local inherits a value that is set for the call, and no other", "[shell]") {
  const std::string start = "A=old; f() { declare A; B=${A-none}; }; ";
  CHECK(words(start + "A=x f; go $A $B") == "<old><x>");
  CHECK(words(start + "g() { f; }; A=x g; go $A $B") == "<old><x>");
  CHECK(words(start + "A=x f; f; go $B") == "<none>");
  CHECK(words(start + "g() { export A; }; A=x g; f; go $A $B") == "<x><none>");
  CHECK(words(start + "g() { local A=y; export A; }; A=x g; go $A") == "{}");
  CHECK(words(start + "g() { unset A; B=${A-none}; }; A=x g; go $A \"$B\"") == "{}{}");
}

TEST_CASE("a script that hands over to another is refused with that one's name", "[shell]") {
  for (const char* command :
       {"TP=2 bash ./x.sh --recompute-granularity selective", "sbatch -N 2 ./x.sh", "./x.sh t.py",
        "exec srun -n 8 bash -e ./x.sh"}) {
    CHECK_THROWS_WITH(launch_of(command), Contains("'./x.sh': pass that script instead"));
  }
  CHECK_THROWS_WITH(launch_of("sbatch job; bash $D/b.sh"), Contains("'job', 'b.sh': pass the one"));
  CHECK_THROWS_WITH(launch_of("chmod +x x.sh; torchrun t.py x.sh"), !Contains("x.sh"));
  CHECK(words("bash setup.sh; go a") == "<a>");
}

TEST_CASE("what may set any variable puts those before it in doubt", "[shell]") {
  const std::string line = GENERATE("eval \"$(cmd)\"", "export $(cat vars)", "source absent.sh",
                                    "while read k v; do declare $k=$v; done <f", ". $WHERE",
                                    "read $(cmd)", "declare -n r=$(cmd)");
  const std::string script = "S=1; " + line + "; T=2; go $T $S";
  CHECK(words(script) == "<2>{}");
  CHECK_THAT(remedies(script), Contains("pass --env S=VALUE"));
  CHECK(words(script, {{{"S", "8"}}, {}}) == "<2><8>");
  CHECK_THAT(launch_with_go(script).warnings.at(0), Contains("s.sh:1: ") && Contains("--env"));
}

TEST_CASE("setting up the machine leaves variables alone", "[shell]") {
  for (const std::string file :
       {"~/.bashrc", "activate llm", "$ASCEND/set_env.sh", "/etc/profile"}) {
    const Launch launch = launch_with_go("S=1; source " + file + "; go $S");
    CHECK(drawn(launch) == "<1>");
    CHECK(launch.warnings.size() == 1);
  }
  CHECK(words("S=1; eval \"$(conda shell.bash hook)\"; go $S") == "<1>");
}

TEST_CASE("a sourced file is read, within limits", "[shell]") {
  const Folder folder;
  const auto launch = [&](const std::string& script) {
    return read_launch({folder.path("run.sh"), script + "\npython t.py --train $S"}, {},
                       {[](std::string_view word) { return word == "--train"; }});
  };
  folder.write("part.sh", "\r\n\r\nS=${1:-2}\r\nreturn\r\nS=9\r\n");
  for (const char* line :
       {"source part.sh", R"sh(. "$(dirname "$0")/part.sh")sh", "[ -f part.sh ] && . ./part.sh",
        "cd $(dirname $(readlink -f ${BASH_SOURCE[0]})); . $PWD/part.sh"}) {
    const Launch found = launch(std::string("S=1\n") + line);
    CHECK(drawn(found) == "<2>");
    CHECK(found.arguments[1].line == 2);
    CHECK(found.warnings.empty());
  }
  CHECK(drawn(launch(". part.sh 5")) == "<5>");
  CHECK(drawn(launch("set -- 7; . part.sh $U")) == "<7>");
  CHECK(drawn(launch("S=1; cmd > part.sh; . part.sh")) == "{}");
  CHECK(drawn(launch("S=1; . /dev/null; . .")) == "{}");
  folder.write("loop.sh", ". loop.sh");
  CHECK_THROWS_WITH(launch(". loop.sh"), Contains("loop.sh:1: files source each other"));
  folder.write("bad.sh", "\nif true");
  CHECK_THROWS_WITH(launch(". bad.sh"), Contains("bad.sh:2: "));
  folder.write("big.sh", std::string(kLargestFile + 1, '#'));
  CHECK_THROWS_WITH(launch(". big.sh"), Contains("limit of 4 MiB"));
}

}  // namespace memest::test
