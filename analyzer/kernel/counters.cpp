#include "analyzer/kernel/counters.h"

#include <algorithm>

namespace warplint::kernel {

std::set<uint32_t> loops_that_advance(const Kernel& kernel, const ControlFlow& control, const DataFlow& data,
                                      Register reg) {
  const auto carries = [&](Pc pc) {
    const Op op = kernel.code[pc].op;
    return op == Op::kAdd || op == Op::kMove || op == Op::kConvert;
  };
  // A remainder is a subtraction too, but of something that the loop computes.
  const auto subtracts_start = [&](Pc pc) {
    return kernel.code[pc].op == Op::kSubtract &&
           std::ranges::none_of(data.definitions(kernel.code[pc].inputs[1]),
                                [&](Pc source) { return control.loop_of(source) == control.loop_of(pc); });
  };
  const std::vector<bool> sources = data.spread_backward({reg}, [&](Pc pc) {
    const Op op = kernel.code[pc].op;
    // A look ahead picks the next entry or the last, and walks on all the same.
    return carries(pc) || subtracts_start(pc) || op == Op::kSelect || op == Op::kMinimum || op == Op::kMultiply ||
           op == Op::kMultiplyWide || op == Op::kShiftLeft || op == Op::kOr || op == Op::kToGeneric ||
           op == Op::kFromGeneric;
  });
  std::set<uint32_t> loops;
  for (Pc step = 0; step < kernel.code.size(); ++step) {
    const Instruction& addition = kernel.code[step];
    const uint32_t loop = control.loop_of(step);
    if (addition.op != Op::kAdd || loop == kNone || !sources[addition.results.front()]) continue;
    const std::vector<bool> counter =
        data.spread_forward(addition.results, [&](Pc pc) { return carries(pc) && control.is_in_loop(pc, loop); });
    const auto is_counter = [&](Register input) { return input != kNone && counter[input]; };
    const auto is_reset = [&](Pc pc) {
      return control.is_in_loop(pc, loop) && std::ranges::none_of(kernel.code[pc].inputs, is_counter);
    };
    bool wraps = std::ranges::none_of(addition.inputs, is_counter);
    for (Register held = 0; held < counter.size() && !wraps; ++held)
      wraps = counter[held] && sources[held] && std::ranges::any_of(data.definitions(held), is_reset);
    if (!wraps) loops.insert(loop);
  }
  return loops;
}

}  // namespace warplint::kernel
