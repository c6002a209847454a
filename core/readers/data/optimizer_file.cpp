#include "pricing/optimizer.hpp"
#include "pricing/variables.hpp"
#include "readers/data/data_files.hpp"
#include "readers/data/keys.hpp"

namespace memest {
namespace {

Expression expression_of(const Entry& entry, const std::function<int(std::string_view)>& resolve) {
  try {
    return {entry.text(), resolve};
  } catch (const InputError& error) {
    refuse("{}: {}", entry.place(), error.what());
  }
}

int number_named(std::string_view name) {
  const int id = variable_named(name, {});
  if (!is_number(id, {})) refuse("{} is not a number, so an expression cannot use it", name);
  return id;
}

int side_named(std::string_view name) {
  if (name != "rows" && name != "columns")
    refuse("unknown name {}; use rows and columns", in_quotes(name));
  return name == "rows" ? 0 : 1;
}

std::vector<OptimizerTensor> tensors_of(const Entry& list) {
  if (list && !list.value.is_map())
    refuse("{}: must map each tensor's name to its size", list.place());
  std::vector<OptimizerTensor> tensors;
  for (const auto& [name, stated] : list.value.map()) {
    if (stated.is_null()) continue;
    const Value size = with_known_keys(stated, {"of", "elements", "bytes", "paged"}, "a tensor");
    if (size["bytes"].is_null())
      refuse("{}: {} needs bytes, for each element", stated.place(), in_quotes(name));
    tensors.push_back({name,
                       choice_of<OptimizerTensor::Of>({size["of"], "of"}, OptimizerTensor::kOf),
                       expression_of({size["bytes"], "bytes"}, number_named)});
    tensors.back().is_paged = Entry{size["paged"], "paged"}.flag(true);
    if (!size["elements"].is_null())
      tensors.back().elements = expression_of({size["elements"], "elements"}, side_named);
  }
  return tensors;
}

}  // namespace

void add_optimizer(Registry& registry, const std::string& name, const std::string& origin,
                   const Value& data) {
  const auto build = [&registry, data] {
    Value file = with_known_keys(
        data, split("memest_optimizer base aliases counts_steps state step"), "an optimizer");
    if (const Entry base{file["base"], "base"})
      file = merged(base_named(registry.optimizers, base).file, file);
    return std::make_shared<Optimizer>(
        Optimizer{file, tensors_of({file["state"], "state"}), tensors_of({file["step"], "step"}),
                  Entry{file["counts_steps"], "counts_steps"}.flag(false)});
  };
  registry.optimizers.add(name, origin, build).aliases =
      names_of({look_up(data, "aliases"), "aliases"});
}

}  // namespace memest
