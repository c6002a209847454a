// A tour of memest::Evaluator. Usage: walkthrough TEST_CASES_FOLDER [PLOT.svg]

#include <iostream>
#include <memest/evaluator.hpp>
#include <string>

namespace {

constexpr memest::Bytes kMiB = memest::Bytes{1} << 20;

void query_mixtral(memest::Evaluator& evaluator) {
  const memest::Bytes peak = evaluator.estimate_peak(true);
  std::cout << "\npeak bytes: " << peak << "\n";
  std::cout << "fits: " << std::boolalpha << evaluator.mem_fit(evaluator.estimate().required_bytes)
            << "\n";

  std::cout << "stage 1: " << evaluator.static_mem_stage(1) / kMiB << " MiB static, "
            << evaluator.dynamic_mem_stage(1) / kMiB << " MiB dynamic\n";
  const auto recomputed = memest::LayerType::full_recompute;
  std::cout << "one recomputed layer there: "
            << evaluator.static_mem_layer(recomputed, 1).at(0) / kMiB << " MiB static, "
            << evaluator.dynamic_mem_layer(recomputed, 1).at(0) / kMiB << " MiB dynamic\n";

  std::cout << "records of stage 1: " << evaluator.logs_mem_stage(1).size() << "\n";
  const std::vector<memest::StageInsight> insights = evaluator.estimate_peak_insight();
  for (const auto& [category, bytes] : insights.at(0).breakdown) {
    std::cout << "  stage 0 " << category << ": " << bytes / kMiB << " MiB\n";
  }
  const memest::Value balancer_input = evaluator.estimate_layer_memory();
  std::cout << "groups for the balancer: " << balancer_input["layers_description"].list().size()
            << "\n\n";
  evaluator.estimate_peak(false, 0);
}

void customize_deepseek(memest::Evaluator& evaluator) {
  const auto ten_h_squared = [](memest::Context& layer) { return 10 * layer["h"] * layer["h"]; };
  evaluator.set_attn_eval_fun({{"num_p", ten_h_squared}});
  evaluator.set_passes({}, true);  // the optimizer's state moves to the host
  evaluator.set_ccfg([](memest::Fields& fields) {
    fields.set("bytes_compute", 1);
    fields.set("s", 1024);
    fields.set("n_attMM", 5);
  });
  evaluator.set_strategy({{"dp", 8}, {"tp", 8}, {"m", 128}});
  std::cout << "\ncustomized peak bytes: " << evaluator.estimate_peak() << "\n";
  evaluator.print_ccfg(std::cout);
  evaluator.print_ctx(std::cout);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::string folder = argc > 1 ? argv[1] : "test_cases";
    const std::string deepseek = folder + "/deepseek3/default.yaml";

    memest::Evaluator evaluator(folder + "/mixtral/default.yaml");
    query_mixtral(evaluator);
    if (argc > 2) evaluator.plot(argv[2]);
    evaluator.update_config({deepseek});
    customize_deepseek(evaluator);

    memest::Evaluator with_template(
        memest::EvaluatorOptions{.files = {deepseek}, .hooks = {"template"}});
    std::cout << "\nwith the template from the start: " << with_template.estimate_peak() << "\n";
    evaluator.load_hook("template");
    std::cout << "with the template afterwards: " << evaluator.estimate_peak() << "\n";
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
