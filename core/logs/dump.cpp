#include "logs/dump.hpp"

#include <limits>

#include "support/text.hpp"

namespace memest {
namespace {

/// Megatron has about 800 arguments, and other ranks print between them.
constexpr std::size_t kMostDumpEntries = 3000;
constexpr std::size_t kMostDumpLines = 100000;
constexpr std::size_t kLongestDumpValue = 4096;
/// A name is padded to this width with dots.
constexpr std::size_t kDumpColumn = 48;

constexpr std::array<std::pair<const char*, const char*>, 9> kFieldsOfArguments = {{
    {"devices", "world_size"},
    {"tp", "tensor_model_parallel_size"},
    {"pp", "pipeline_model_parallel_size"},
    {"cp", "context_parallel_size"},
    {"ep", "expert_model_parallel_size"},
    {"layers", "num_layers"},
    {"seq", "seq_length"},
    {"micro_batch", "micro_batch_size"},
    {"global_batch", "global_batch_size"},
}};

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// Python writes a type as `torch.bfloat16`, and a member of an enumeration as `AttnBackend.auto`
/// or, in a list, as `<CudaGraphScope.attn: 2>`.
Value python_scalar(std::string_view text) {
  text = trim(text);
  if (text == "None" || text.empty()) return {};
  if (text == "True" || text == "False") return text == "True";
  if (const std::optional<double> number = parse_number(text)) return *number;
  if (text.size() > 1 && text.front() == '\'' && text.back() == '\'')
    return text.substr(1, text.size() - 2);
  if (text.front() == '<') text = text.substr(1, text.find(':') - 1);
  const std::size_t dot = text.find('.');
  const std::string_view owner = text.substr(0, dot);
  const bool is_member = dot != std::string_view::npos &&
                         std::ranges::all_of(owner, is_name_letter) &&
                         (owner == "torch" || (text[0] >= 'A' && text[0] <= 'Z'));
  return is_member ? text.substr(dot + 1) : text;
}

Value python_value(std::string_view text) {
  const bool is_list = text.starts_with('[') && text.ends_with(']');
  const bool is_set = text.starts_with('{') && text.ends_with('}');
  if (!is_list && !is_set) return python_scalar(text);
  const std::string_view inside = text.substr(1, text.size() - 2);
  if (is_set) return inside.empty() ? Value() : Value(inside);
  Value::List items;
  for (const std::string& item : split(inside, ",")) items.push_back(python_scalar(item));
  if (items.empty()) return {};
  // Megatron-DeepSpeed holds single counts in lists.
  return items.size() == 1 && items[0].kind() == Value::Kind::number ? items[0] : Value(items);
}

}  // namespace

void Dump::add_line(std::string_view line, std::int64_t number) {
  if (++lines_ > kMostDumpLines || entries_.size() >= kMostDumpEntries) return close();
  for (std::size_t end = line.find(' '); end != std::string_view::npos;
       end = line.find(' ', end + 1)) {
    std::size_t start = end;
    while (start > 0 && is_name_letter(line[start - 1])) --start;
    if (start == end) continue;
    const std::size_t rest = std::min(line.find_first_not_of('.', end + 1), line.size());
    const std::size_t dots = rest - end - 1;
    // Other lines end in three dots, and Megatron-DeepSpeed's first versions pad less.
    if (end - start + dots < kDumpColumn && dots <= 3) continue;
    if (rest < line.size() && line[rest] != ' ') continue;
    const auto place = std::min<std::int64_t>(number, std::numeric_limits<int>::max());
    entries_.emplace(line.substr(start, std::min(end - start, kLongestDumpValue)),
                     python_value(trim(line.substr(rest, kLongestDumpValue)))
                         .located(file_, static_cast<int>(place)));
    return;
  }
}

Value Dump::arguments(const Value& settings) const {
  if (entries_.empty()) return {};
  std::map<std::string, Value> all = entries_;
  if (!settings["vocab"].is_null() && !settings["padded_vocab"].is_null()) {
    all["vocab_size"] = settings["vocab"];
    all["padded_vocab_size"] = settings["padded_vocab"];
  }
  std::erase_if(all, [](const auto& entry) { return entry.second.is_null(); });
  return Value::Map(all.begin(), all.end());
}

Value Dump::settings() const {
  Value::Map fields;
  for (const auto& [field, argument] : kFieldsOfArguments) {
    const auto found = entries_.find(argument);
    if (found != entries_.end() && found->second.number() >= 1)
      fields.emplace_back(field, found->second);
  }
  return fields;
}

}  // namespace memest
