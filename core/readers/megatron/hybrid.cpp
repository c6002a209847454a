// Megatron's layers that are not attention and an MLP: hybrid patterns, linear and sparse
// attention.

#include <cmath>

#include "readers/catalog.hpp"
#include "readers/megatron/megatron.hpp"
#include "readers/rules/rules.hpp"

namespace memest {
namespace {

constexpr std::string_view kSymbols = "MG*+D-E";

/// Spreads `count` marks evenly over the layers that are still Mamba's, as Megatron's older flags
/// do.
void spread(std::string& symbols, char mark, double count, double gaps) {
  if (count == 0) return;
  const double gap = (static_cast<double>(std::ranges::count(symbols, 'M')) - count) / gaps;
  double left = gap;
  for (char& symbol : symbols) {
    if (symbol != 'M') continue;
    if (left < 0.5) symbol = mark;
    left += symbol == mark ? gap : -1;
  }
}

std::string symbols_from_ratios(const Section& flags, const Job& job) {
  std::string symbols(job.layers(), 'M');
  const auto count = [&](const char* flag) {
    return std::nearbyint(flags[flag].number(0) * job.number(Field::layers));
  };
  const double attention = count("hybrid-attention-ratio");
  const double mlps = count("hybrid-mlp-ratio");
  if (attention < 0 || mlps < 0 || attention + mlps > job.number(Field::layers)) {
    refuse("{}: the two hybrid ratios must not be negative, nor add up to more than 1",
           flags.find({"hybrid-attention-ratio", "hybrid-mlp-ratio"}).place());
  }
  spread(symbols, '*', attention, attention + 1);
  spread(symbols, '-', mlps, mlps);
  return symbols;
}

void check_symbols(const Entry& from, std::string_view symbols, std::string_view others) {
  const std::size_t wrong = symbols.find_first_not_of(fmt::format("{}{}", kSymbols, others));
  if (wrong == std::string_view::npos && symbols.find_first_of(kSymbols) != std::string_view::npos)
    return;
  refuse(
      "{}: {} is no pattern of layers; write M for Mamba, G for delta-net, * for attention, + for "
      "latent and D for sparse attention, - for an MLP and E for experts",
      from.place(), in_quotes(symbols));
}

/// Gathers the kinds of layer that the flags ask for, from configs/megatron_layers.yaml.
class Layers {
 public:
  explicit Layers(const Section& flags) : flags_(flags) {}

  void add(const std::string& kind) {
    if (std::ranges::count(pattern_, Value(kind)) == 0)
      kinds_.emplace_back(kind, table_["kinds"][kind]);
    pattern_.emplace_back(kind);
  }
  /// One MTP depth has the parts of all these kinds.
  void define_mtp(const std::vector<std::string>& kinds) {
    Value::List parts;
    for (const std::string& kind : kinds)
      std::ranges::copy(table_["kinds"][kind]["parts"].list(), std::back_inserter(parts));
    kinds_.emplace_back("mtp", Value::Map{{"parts", parts}});
  }
  /// Pai's Qwen3-Next gives two symbols meanings of its own.
  std::string kind_of(char symbol, bool is_pais) const {
    const std::string key(1, symbol);
    const Value& own = table_["symbols_of_pai"][key];
    return (is_pais && !own.is_null() ? own : table_["symbols"][key]).text();
  }

  void state(const Entry& from) const {
    flags_.set(Field::layer_kinds, kinds_, from);
    flags_.set(Field::layer_pattern, shortest_period(pattern_), from);
    for (const auto& [part, rules] : table_["parts"].map()) {
      const auto has_it = [name = Value(part)](const auto& kind) {
        return std::ranges::count(kind.second["parts"].list(), name) > 0;
      };
      if (std::ranges::any_of(kinds_, has_it)) apply_table(rules, flags_, from.place());
    }
  }

 private:
  const Section& flags_;
  Value table_ = load_config("megatron_layers.yaml");
  Value::Map kinds_;
  Value::List pattern_;
};

/// Layers that share an earlier layer's choice of keys have no indexer.
bool has_indexer(const Section& flags, Count layer) {
  const std::string listed = flags["index-topk-pattern"].text();
  if (layer < std::ssize(listed)) return listed[layer] != 'S';
  const double every = flags.find({"dsa-indexer-topk-freq", "index-topk-freq"}).number(1);
  const double first =
      flags.find({"dsa-indexer-skip-topk-offset", "index-skip-topk-offset"}).number(0);
  const double after = std::max(0.0, static_cast<double>(layer + 1) - std::max(first, 1.0));
  return std::fmod(after, std::max(every, 1.0)) == 0;
}

/// Each `/` starts one MTP depth, and all depths are alike.
void read_mtp_depths(const Section& flags, const Entry& from, const std::string& text,
                     Layers& layers) {
  const std::size_t slash = text.find('/');
  std::vector<std::string> depths =
      split(slash == std::string::npos ? "" : text.substr(slash), "/");
  if (!depths.empty()) flags.set(Field::mtp_layers, depths.size(), from);
  if (const Entry older = flags["mtp-hybrid-override-pattern"]; depths.empty() && older)
    depths.push_back(older.text());
  if (depths.empty()) return;
  if (std::ranges::count(depths, depths.front()) != std::ssize(depths))
    refuse("{}: the MTP depths after each / must be alike", from.place());
  check_symbols(from, depths.front(), "");
  std::vector<std::string> kinds;
  for (const char symbol : depths.front()) kinds.push_back(layers.kind_of(symbol, false));
  layers.define_mtp(kinds);
}

void read_symbols(const Section& flags, const Entry& from, const std::string& text, bool is_pais,
                  Spec& spec) {
  const std::string own = text.substr(0, text.find('/'));
  check_symbols(from, own, "|");
  Layers layers(flags);
  Count count = 0;
  for (const char symbol : own) {
    if (symbol == '|') continue;
    const bool shares = symbol == 'D' && !has_indexer(flags, count);
    layers.add(shares ? "sparse_attention" : layers.kind_of(symbol, is_pais));
    ++count;
  }
  if (const Entry stated = flags["num-layers"];
      stated && stated.number(0) != static_cast<double>(count)) {
    spec.notes.warnings.push_back(
        fmt::format("{}: the pattern has {} layers, which Megatron builds in place of these {}",
                    stated.place(), count, stated.text()));
  }
  flags.set(Field::layers, count, from);
  read_mtp_depths(flags, from, text, layers);
  layers.state(from);
  spec.layer_symbols = text;
}

/// 1 for each layer with linear attention.
std::vector<int> linear_layers(const Entry& frequency, const Job& job) {
  const std::optional<double> every = to_number(frequency.value);
  std::vector<int> marks;
  try {
    marks = expand_list(every ? fmt::format("[1]*{}+[0]", std::max(*every, 1.0) - 1)
                              : frequency.text());
  } catch (const InputError& error) {
    refuse("{}: {}; write a number, or a list like ([1]*3+[0])*12", frequency.place(),
           error.what());
  }
  if (!every && std::ssize(marks) != job.layers())
    refuse("{}: the list has {} entries for {} layers; give one for each", frequency.place(),
           marks.size(), job.layers());
  return marks;
}

void read_linear_attention(const Section& flags, const Entry& from, const Job& job) {
  const Entry frequency = flags.find({"linear-attention-freq", "full-attention-interval"});
  if (!frequency) refuse("{}: linear attention needs --linear-attention-freq too", from.place());
  Layers layers(flags);
  for (const int is_linear : linear_layers(frequency, job))
    layers.add(is_linear != 0 ? "linear_layer" : "attention_layer");
  layers.state(from);
}

void read_sparse_attention(const Section& flags, const Entry& from, Spec& spec) {
  Layers layers(flags);
  for (Count layer = 0; layer < std::max<Count>(foreseen_layers(spec), 1); ++layer)
    layers.add(has_indexer(flags, layer) ? "indexed_layer" : "sparse_layer");
  layers.state(from);
}

void read_attention_variant(const Section& flags, Spec& spec) {
  const Entry variant = flags.find({"experimental-attention-variant", "linear-attention-type"});
  const Entry interval = flags["full-attention-interval"];
  if (interval.number(0) > 0) return read_linear_attention(flags, interval, spec.job());
  if (const Entry indexer = flags["enable-dsa-indexer"])
    return read_sparse_attention(flags, indexer, spec);
  if (variant.text() == "dsa") return read_sparse_attention(flags, variant, spec);
  if (matches_any("gdn gdn2 gated_delta_net", variant.text())) {
    if (variant.text() == "gdn2") flags.unmodelled(variant, "priced as the first gated delta-net");
    return read_linear_attention(flags, variant, spec.job());
  }
  if (variant && !is_unset(variant.value))
    flags.unmodelled(variant, "priced as ordinary attention");
}

/// Lists a --spec that builds other layers than the flags say.
void read_layer_spec(const Section& flags) {
  const Entry layer_spec = flags["spec"];
  if (!layer_spec) return;
  std::vector<std::string> words;
  for (const Value& word : layer_spec.value.list()) words.push_back(word.text());
  const Value table = load_config("megatron_layers.yaml");
  const auto known = std::ranges::find_if(table["specs"].map(), [&](const auto& entry) {
    return matches_any(entry.first, join(words, ":"));
  });
  if (known == table["specs"].map().end())
    return flags.unmodelled(layer_spec,
                            "memest does not know these layers, and prices Megatron's own");
  state_constants(known->second, layer_spec.place(), flags.spec());
}

}  // namespace

void read_megatron_layers(const Section& flags, const Launch& launch, Spec& spec) {
  read_layer_spec(flags);
  const bool is_pais = launch.program.ends_with("pretrain_qwen3_next.py");
  if (is_pais)
    state_constants(load_config("megatron_layers.yaml")["fields_of_pai"], launch.program, spec);
  if (const Entry pattern = flags.find({"hybrid-layer-pattern", "hybrid-override-pattern"}))
    return read_symbols(flags, pattern, pattern.text(), is_pais, spec);
  Entry hybrid = flags.find({"hybrid-attention-ratio", "hybrid-mlp-ratio", "is-hybrid-model"});
  if (!hybrid && launch.program.ends_with("pretrain_mamba.py")) hybrid = {true, launch.program};
  if (!hybrid) return read_attention_variant(flags, spec);
  if (!spec.job().is_set(Field::layers))
    refuse("{}: a hybrid model needs --hybrid-layer-pattern", hybrid.place());
  read_symbols(flags, hybrid, symbols_from_ratios(flags, spec.job()), is_pais, spec);
}

}  // namespace memest
