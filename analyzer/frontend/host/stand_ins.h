// What follows from the types of a kernel that another unit launches.
#pragma once

#include <vector>

#include "analyzer/frontend/shim_headers.h"
#include "analyzer/launch/host/code.h"

namespace clang {
class FunctionDecl;
class Sema;
}  // namespace clang

namespace warplint::frontend::host {

/// CUTLASS's kernels are one function template over a class that describes the launch. These launch it as the
/// library's adapter would: from its arguments, or failing that only with its shape.
constexpr ShimHeader kStandIns{"warplint_stand_ins.h", R"(
#pragma clang system_header

namespace __warplint {

template <int> void get();

template <class Cluster>
auto set_cluster(Shape& shape) -> decltype((void)word(get<2>(Cluster{}))) {
  const word sides[] = {word(get<0>(Cluster{})), word(get<1>(Cluster{})), word(get<2>(Cluster{}))};
  if (sides[0] != 0) copy(shape.cluster, sides, sizeof(sides));
}
template <class Operator>
auto find_cluster(Shape& shape, int, int) -> decltype(set_cluster<typename Operator::DispatchPolicy::ClusterShape>(shape)) {
  set_cluster<typename Operator::DispatchPolicy::ClusterShape>(shape);
}
template <class Operator>
auto find_cluster(Shape& shape, int, long) -> decltype(set_cluster<typename Operator::ClusterShape>(shape)) {
  set_cluster<typename Operator::ClusterShape>(shape);
}
template <class Operator> void find_cluster(Shape&, ...) {}

template <class Operator>
auto shared_bytes_of(int) -> decltype(word(Operator::SharedStorageSize)) { return Operator::SharedStorageSize; }
template <class Operator> word shared_bytes_of(...) { return -1; }

template <class Operator>
void launch_operator(const typename Operator::Params& params) {
  Shape shape = shape_of(dim3(0, 0, 0), Operator::get_block_shape(), shared_bytes_of<Operator>(0), 0);
  find_cluster<Operator>(shape, 0, 0);
  void* arguments[] = {(void*)&params};
  launch(stand_in_kernel(), arguments, &shape);
}

template <class Operator>
auto launch_with_arguments(const typename Operator::Arguments& arguments, void* workspace)
    -> decltype((void)!Operator::can_implement(arguments), (void)Operator::to_underlying_arguments(arguments, workspace)) {
  if (!Operator::can_implement(arguments)) __builtin_trap();
  launch_operator<Operator>(Operator::to_underlying_arguments(arguments, workspace));
}

template <class Operator>
auto launch_with_unchecked_arguments(const typename Operator::Arguments& arguments)
    -> decltype((void)Operator::to_underlying_arguments(arguments)) {
  launch_operator<Operator>(Operator::to_underlying_arguments(arguments));
}

template <class Operator>
auto launch_with_params(const typename Operator::Params& params) -> decltype((void)dim3(Operator::get_block_shape())) {
  launch_operator<Operator>(params);
}

}  // namespace __warplint
)"};

/// A function to start from, which the unit may not use.
struct StandIn {
  const clang::FunctionDecl* function = nullptr;
  const clang::FunctionDecl* kernel = nullptr;
  launch::Entry entry;  ///< Without what only the module knows.
};

/// Whether host code can say something of the kernel even if the unit does not launch it.
bool has_stand_in(const clang::FunctionDecl& kernel);

/// Has Sema instantiate them. The better ones come first.
std::vector<StandIn> stand_ins_for(const clang::FunctionDecl& kernel, clang::Sema& sema);

}  // namespace warplint::frontend::host
