#include "cli/request.hpp"
#include "report/diagnosis.hpp"

namespace memest {

Response diagnose_command(const Request& request) {
  if (request.words.empty()) refuse("`diagnose` needs more: memest diagnose LOG [FILE...]");
  Request rest = request;
  rest.words.erase(rest.words.begin());
  Evaluator evaluator = rest.evaluator();
  const Diagnosis diagnosis = diagnose(evaluator, request.words.front());
  return {request.print([&] { return diagnosis_document(evaluator, diagnosis); },
                        [&] { return diagnosis_text(evaluator, diagnosis); })};
}

}  // namespace memest
