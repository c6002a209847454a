#include "readers/data/device_names.hpp"

namespace memest {
namespace {

constexpr std::string_view kWordsOfAnyName =
    "nvidia geforce tesla amd instinct huawei intel habana hgx dgx gpu";

bool take_out(std::string& name, const std::string& word) {
  const std::size_t at = name.find(word);
  if (at != std::string::npos) name.replace(at, word.size(), 1, ' ');
  return at != std::string::npos;
}

/// With `80gb` come `80g`, `80gib` and `80`, and with `sxm4` comes `sxm`.
void add_spellings(const std::string& word, std::vector<std::string>& words) {
  words.push_back(word);
  if (word.ends_with("gb")) {
    const std::string size = word.substr(0, word.size() - 2);
    words.insert(words.end(), {size + "gib", size + "g", size});
  } else if (word.starts_with("sxm") || word.starts_with("hbm")) {
    words.push_back(word.substr(0, 3));
  }
}

bool is_made_of(std::string name, const std::string& vocabulary) {
  const std::vector<std::string> own = split(vocabulary);
  if (own.empty()) return false;
  for (const std::string& needed : split(own.front(), "+")) {
    if (!take_out(name, fold_name(needed))) return false;
  }
  std::vector<std::string> optional = split(kWordsOfAnyName);
  for (std::size_t index = 1; index < own.size(); ++index)
    add_spellings(fold_name(own[index]), optional);
  std::ranges::stable_sort(optional, std::greater(), &std::string::size);
  for (const std::string& word : optional) take_out(name, word);
  return trim(name).empty();
}

}  // namespace

std::vector<const Device*> devices_called(const Shelf<Device>& devices, std::string_view name) {
  if (const Device* exact = devices.find(name)) return {exact};
  std::vector<const Device*> found;
  for (const auto* entry : devices.entries()) {
    const auto fits = [&](const std::string& words) { return is_made_of(fold_name(name), words); };
    if (std::ranges::any_of(entry->get().names, fits)) found.push_back(&entry->get());
  }
  return found;
}

}  // namespace memest
