#include "readers/environment.hpp"

#include "readers/section.hpp"

namespace memest {

void read_environment(const Value& variables, const std::string& path, Spec& spec) {
  // PyTorch prefers a backend's own variable to the general one.
  for (const char* name : {"PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_HIP_ALLOC_CONF",
                           "PYTORCH_NPU_ALLOC_CONF", "PYTORCH_ALLOC_CONF"}) {
    const Entry entry{variables[name], name};
    if (entry.text().empty()) continue;
    std::string options = entry.text();
    std::erase(options, ' ');
    std::vector<std::string> others = split(options, ",");
    const bool expands = std::erase(others, "expandable_segments:True") > 0;
    std::erase(others, "expandable_segments:False");
    spec.set(Field::allocator, expands ? "expandable" : "caching",
             entry.value.place().empty() ? fmt::format("{} ({})", path, name) : entry.place());
    if (others.empty()) return;
    return add_once(spec.notes.assumptions, fmt::format("{} in {} does not change the pool",
                                                        printable(join(others)), name));
  }
}

}  // namespace memest
