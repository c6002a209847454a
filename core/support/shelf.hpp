#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "support/text.hpp"

namespace memest {

/// Things of one type, found by name and built on first use. Names compare without case and
/// punctuation. Once it is filled, any thread may use it.
template <class T>
class Shelf {
 public:
  using Builder = std::function<std::shared_ptr<const T>()>;

  class Entry {
   public:
    std::string name;
    std::string origin;  ///< A plugin's id or a data file's path; empty for a built-in.
    std::vector<std::string> aliases;
    std::string plugin_path;  ///< Where a plugin added it, a fault in it is that plugin's.
    /// What an input selects it by, if that can be had without building it. May give null.
    std::function<Value()> marks;

    /// Throws what its builder throws.
    const T& get() const {
      if (const T* ready = ready_.load(std::memory_order_acquire)) return *ready;
      const std::lock_guard lock(*mutex_);
      if (!built_) {
        const struct Building {
          bool& flag;
          ~Building() { flag = false; }
        } building{is_building_};
        is_building_ = true;
        try {
          built_ = build_();
        } catch (const InputError& error) {
          if (plugin_path.empty()) throw;
          throw PluginError(
              fmt::format("{}: in {}: {}", plugin_path, in_quotes(name), error.what()));
        }
        ready_.store(built_.get(), std::memory_order_release);
      }
      return *built_;
    }

   private:
    friend class Shelf;
    Builder build_;
    std::recursive_mutex* mutex_ = nullptr;
    mutable std::shared_ptr<const T> built_;
    mutable std::atomic<const T*> ready_ = nullptr;
    mutable bool is_building_ = false;
  };

  /// A later entry hides an earlier one of the same name.
  Entry& add(const std::string& name, const std::string& origin, Builder build) {
    Entry& entry = entries_.emplace_back();
    entry.name = name;
    entry.origin = origin;
    entry.build_ = std::move(build);
    entry.mutex_ = &mutex_;
    return entry;
  }

  Entry& last() { return entries_.back(); }

  /// An entry cannot be found while it is being built. So it can extend the one that it hides, and
  /// a circle of bases ends as an unknown name.
  const Entry* entry(std::string_view name) const {
    const std::lock_guard lock(mutex_);
    const auto is_named = [&](const std::string& own) { return is_same_name(own, name); };
    for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
      if (entry->is_building_) continue;
      if (is_named(entry->name) || std::ranges::any_of(entry->aliases, is_named)) return &*entry;
    }
    return nullptr;
  }

  /// The entry that was added first under this name, though it be hidden; or null.
  const Entry* first(std::string_view name) const {
    const auto found = std::ranges::find(entries_, name, &Entry::name);
    return found == entries_.end() ? nullptr : &*found;
  }

  const T* find(std::string_view name) const {
    const Entry* found = entry(name);
    return found != nullptr ? &found->get() : nullptr;
  }

  /// Those that are not hidden, in the order in which they were added.
  std::vector<const Entry*> entries() const {
    std::vector<const Entry*> visible;
    for (const Entry& each : entries_) {
      if (entry(each.name) == &each) visible.push_back(&each);
    }
    return visible;
  }

  std::vector<std::string> names() const {
    std::vector<std::string> names;
    for (const Entry* each : entries()) names.push_back(each->name);
    return names;
  }

 private:
  std::deque<Entry> entries_;
  mutable std::recursive_mutex mutex_;
};

}  // namespace memest
