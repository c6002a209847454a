// A part whose operations a data file lists; docs/parts.md has its keys.

#include "model/parts/parts.hpp"

namespace memest {
namespace {

using Type = Operation::Type;

constexpr std::array<std::pair<std::string_view, Type>, 7> kTypes = {
    {{"linear", Type::linear},
     {"norm", Type::norm},
     {"activation", Type::activation},
     {"attention", Type::attention},
     {"kernel", Type::kernel},
     {"weights", Type::weights},
     {"table", Type::table}}};
constexpr std::array<std::pair<std::string_view, Life>, 5> kLives = {
    {{"saved", Life::saved},
     {"forward", Life::forward_temp},
     {"backward", Life::backward_temp},
     {"lingering", Life::until_chunk_end},
     {"held", Life::held}}};
constexpr std::string_view kSizeKeys =
    "if times inputs outputs heads kv_heads flops bias detached frozen input_is_kept";
constexpr std::string_view kWordKeys = "cut reads each type lora_target recompute offload";

void check_names(const Value& keys, const std::vector<std::string>& known) {
  for (const auto& [key, item] : keys.map()) {
    if (!contains(known, key))
      refuse("{}: unknown key {}{}", item.place(), in_quotes(key), suggestion_and_list(key, known));
  }
}

int word_of(const Value& word, std::string_view choices) {
  const std::optional<int> choice = word.is_null() ? 0 : find_choice(choices, word.text());
  if (!choice) refuse("{}: must be one of {}", word.place(), join(choice_names(choices)));
  return *choice;
}

Bits bits_in(Field field, const Value& names) {
  try {
    return names.is_null() ? 0 : static_cast<Bits>(check_value(field, names).number());
  } catch (const InputError& error) {
    refuse("{}: {} {}", names.place(), info(field).name, error.what());
  }
}

/// One entry of `operations`.
class Step {
 public:
  Step(const Value& keys, std::span<const Property> known) : keys_(keys) {
    const auto* const type = std::ranges::find_if(kTypes, [&](const auto& each) {
      return !keys.map().empty() && keys.map().front().first == each.first;
    });
    if (type == kTypes.end() || keys[type->first].text().empty())
      refuse("{}: an operation starts with its type and name, as in `linear: gate`", keys.place());
    check_names(keys, split(fmt::format("{} {} {} saved forward backward lingering held",
                                        type->first, kSizeKeys, kWordKeys)));
    read_words(type->second, keys[type->first]);
    for (const std::string& key : split(kSizeKeys)) {
      if (!keys[key].is_null()) sizes_.emplace(key, Size(keys[key], known));
    }
    for (const auto& [key, named] : keys.map()) read_tensors(key, named, known);
  }

  void add_to(Description& d) const {
    constexpr double kMostTimes = 1024;
    if (size(d, "if", 1) == 0) return;
    const double times = size(d, "times", 1);
    if (times > kMostTimes) refuse("{}: times is above the limit of {}", keys_.place(), kMostTimes);
    const Operation operation = sized(d);
    for (int done = 0; done < times; ++done) {
      d.add(operation);
      bool joins = false;
      for (const Tensor& tensor : tensors_) {
        const double bytes = tensor.bytes(d);
        joins = joins && tensor.follows;
        d.add(OwnTensor{tensor.name, tensor.life, bytes, joins});
        joins = joins || bytes > 0;
      }
    }
  }

 private:
  struct Tensor {
    const char* name;
    Life life;
    Size bytes;
    bool follows;  ///< A temporary that is alive together with the one before it.
  };

  void read_words(Type type, const Value& name) {
    input_name_ = "input of " + name.text();
    shape_ = {.type = type,
              .name = name.text().c_str(),
              .input_name = input_name_.text().c_str(),
              .source = static_cast<Operation::Source>(word_of(keys_["reads"], "previous input")),
              .cut = static_cast<Cut>(word_of(keys_["cut"], "none outputs inputs")),
              .split = word_of(keys_["each"], "layer expert") == 0 ? Split::dense : Split::routed,
              .norm = static_cast<Norm>(word_of(keys_["type"], kNorms)),
              .targets = bits_in(Field::lora_targets, keys_["lora_target"]) | target::all_linear,
              .rerun_by = bits_in(Field::recompute_ops, keys_["recompute"]),
              .offloaded_by = bits_in(Field::offload_ops, keys_["offload"])};
  }

  void read_tensors(const std::string& key, const Value& named, std::span<const Property> known) {
    const auto* const life =
        std::ranges::find(kLives, key, [](const auto& each) { return each.first; });
    if (life == kLives.end()) return;
    if (!named.is_map()) refuse("{}: {} must map names to bytes", named.place(), key);
    const bool is_temp = life->second == Life::forward_temp || life->second == Life::backward_temp;
    for (const auto& entry : named.map()) {
      tensors_.push_back({entry.first.c_str(), life->second, Size(entry.second, known),
                          is_temp && &entry != named.map().data()});
    }
  }

  double size(Description& d, std::string_view key, double fallback = 0) const {
    const auto found = sizes_.find(key);
    return found != sizes_.end() ? found->second(d) : fallback;
  }

  Operation sized(Description& d) const {
    Operation operation = shape_;
    operation.inputs = size(d, "inputs");
    operation.outputs = size(d, "outputs", operation.type == Type::linear ? 0 : operation.inputs);
    if (operation.type == Type::norm && keys_["type"].is_null()) operation.norm = d.norm();
    operation.bias = size(d, "bias") != 0;
    operation.is_detached = size(d, "detached") != 0;
    operation.is_frozen = size(d, "frozen") != 0;
    operation.input_is_kept = size(d, "input_is_kept") != 0;
    operation.flops = size(d, "flops");
    const double heads = size(d, "heads");
    operation.heads = {.count = heads,
                       .key_value_count = size(d, "kv_heads", heads),
                       .key_size = operation.inputs,
                       .value_size = operation.outputs,
                       .window = d.window()};
    if (const char* lack = lack_of(operation)) {
      refuse("{}: the operation {} {}", keys_.place(), in_quotes(operation.name), lack);
    }
    return operation;
  }

  Value keys_;  // which own the names
  Value input_name_;
  Operation shape_{};
  std::map<std::string, Size, std::less<>> sizes_;
  std::vector<Tensor> tensors_;
};

}  // namespace

Part declared_part(const Value& data) {
  check_names(data, split("memest_part description properties let operations unmodelled"));
  return {.properties = declared_properties(data), .description = data["description"].text()};
}

void add_part_file(Registry& registry, const std::string& name, const std::string& origin,
                   std::function<Value()> parse) {
  registry.parts.add(name, origin, [name, parse = std::move(parse)] {
    const Value data = parse();
    Part part = declared_part(data);
    if (data["operations"].list().empty())
      refuse("{}: the part needs a list of `operations`",
             data.place().empty() ? name : data.place());
    std::vector<Step> steps;
    for (const Value& keys : data["operations"].list()) steps.emplace_back(keys, part.properties);
    std::vector<std::pair<Size, std::string>> notes;
    for (const auto& [condition, text] : data["unmodelled"].map())
      notes.emplace_back(Size(condition, part.properties), text.text());
    part.describe = [steps = std::move(steps), notes = std::move(notes)](Description& d) {
      for (const Step& step : steps) step.add_to(d);
      for (const auto& [holds, text] : notes) {
        if (holds(d) != 0 && d.record() != nullptr) add_once(d.record()->notes.unmodelled, text);
      }
    };
    return std::make_shared<Part>(std::move(part));
  });
}

}  // namespace memest
