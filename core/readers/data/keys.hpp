#pragma once

#include "job/device.hpp"
#include "readers/catalog.hpp"
#include "readers/section.hpp"

// Checks that the kinds of data file share.

namespace memest {

/// A mapping with its keys folded. Throws unless each is one of `known`.
inline Value with_known_keys(const Value& data, const std::vector<std::string>& known,
                             std::string_view what) {
  if (!data.is_map()) refuse("{}: {} must be a mapping of {}", data.place(), what, join(known));
  Value::Map folded;
  for (const auto& [key, value] : data.map()) {
    folded.emplace_back(fold_key(key), value);
    if (contains(known, folded.back().first)) continue;
    refuse("{}: unknown key {}{}", value.place(), in_quotes(key), suggestion_and_list(key, known));
  }
  return folded;
}

template <class T>
const T& base_named(const Shelf<T>& shelf, const Entry& base, std::string_view fallback = "") {
  const T* found = shelf.find(base.text(fallback));
  if (found != nullptr) return *found;
  refuse("{}: unknown base {}{}", base.place(), in_quotes(base.text()),
         suggestion_and_list(base.text(), shelf.names()));
}

template <class Enum>
Enum choice_of(const Entry& entry, std::string_view choices) {
  const std::optional<int> choice = entry ? find_choice(choices, entry.text()) : 0;
  if (!choice) refuse("{}: must be one of {}", entry.place(), join(choice_names(choices)));
  return static_cast<Enum>(*choice);
}

/// A list's items, or a lone value as one.
inline std::vector<Entry> items_of(const Entry& entry) {
  std::vector<Entry> items;
  for (const Value& item : entry.value.list()) items.push_back({item, entry.key});
  if (!entry.value.is_list() && !entry.value.is_null()) items.push_back(entry);
  return items;
}

inline std::vector<std::string> names_of(const Entry& entry) {
  std::vector<std::string> names;
  for (const Entry& item : items_of(entry)) names.push_back(item.text());
  return names;
}

inline double size_of(const Entry& entry) {
  if (!entry) return 0;
  const std::optional<double> bytes = parse_size(entry.text());
  if (!bytes)
    refuse("{}: must be bytes or a size like 80GB, not {}", entry.place(), in_quotes(entry.text()));
  return *bytes;
}

/// One figure, or [low, likely, high]. `read` gives the number of one.
template <class Read>
Spread spread_of(const Entry& entry, Read read) {
  const std::vector<Entry> items = items_of(entry);
  if (!entry) return {};
  if (!entry.value.is_list()) return {read(entry), read(entry), read(entry)};
  if (items.size() != 3) refuse("{}: must be one figure, or [low, likely, high]", entry.place());
  const Spread spread{read(items[0]), read(items[1]), read(items[2])};
  if (spread.low > spread.likely || spread.likely > spread.high)
    refuse("{}: must be in the order low, likely, high", entry.place());
  return spread;
}

/// The same for parts of the peak, such as 0.05.
inline Spread spread_of_shares(const Entry& entry) {
  return spread_of(entry, [](const Entry& item) {
    const double share = item.number(0);
    if (share < 0 || share > 2)
      refuse("{}: must be a share from 0 to 2, as 0.05 for 5%", item.place());
    return share;
  });
}

}  // namespace memest
