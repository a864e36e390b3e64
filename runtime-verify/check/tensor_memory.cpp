#include "runtime-verify/check/tensor_memory.h"

namespace warplint::verify {

TensorMemory::Allocation* TensorMemory::latest_at(uint32_t address) {
  const auto holds = [&](const Allocation& one) { return tmem_column(address) - one.first < one.columns; };
  const auto found = std::find_if(allocations_.rbegin(), allocations_.rend(), holds);
  return found != allocations_.rend() ? &*found : nullptr;
}

void TensorMemory::allocate(const Step& step, uint32_t address, uint32_t columns) {
  if (relinquished_) {
    order_.fail(step, "tmem-alloc-after-relinquish", "allocates tensor memory after the block gave up the right to",
                {order_.note(*relinquished_, "gives it up here")});
  }
  if (!can_be_allocated(columns)) {
    order_.fail(step, "tmem-bad-request",
                cat("asks for ", columns, " columns, which is no power of two from 32 to 512"));
  }
  if (!allocations_.empty() && columns > allocations_.back().columns) {
    order_.fail(step, "tmem-bad-request", cat("asks for ", columns, " columns, which is more than the request before"),
                {order_.note(allocations_.back().step, cat("asks for ", allocations_.back().columns, " here"))});
  }
  allocations_.push_back({.step = step, .first = tmem_column(address), .columns = columns});
}

void TensorMemory::free(const Step& step, uint32_t address, uint32_t columns) {
  const std::string frees = cat("frees ", columns, " columns from column ", tmem_column(address));
  Allocation* const allocation = latest_at(address);
  if (allocation == nullptr) order_.fail(step, "tmem-bad-free", cat(frees, ", which were never allocated"));
  if (allocation->freed) {
    order_.fail(step, "tmem-bad-free", cat(frees, " a second time"),
                {order_.note(*allocation->freed, "frees them here")});
  }
  if (allocation->first != tmem_column(address) || allocation->columns != columns) {
    order_.fail(
        step, "tmem-bad-free", cat(frees, ", which is not what was allocated"),
        {order_.note(allocation->step, cat("allocates ", allocation->columns, " from column ", allocation->first))});
  }
  for (const auto& [slot, use] : allocation->last_uses) {
    if (order_.of(step.warp).has(use.second)) continue;
    order_.fail(step, "tmem-use-after-free", cat(frees, " while they may still be in use"),
                {order_.note(use.first, "uses them here")});
  }
  allocation->freed = step;
}

void TensorMemory::use(const Step& step, uint32_t address, Epoch end) {
  Allocation* const allocation = latest_at(address);
  if (allocation == nullptr) {
    order_.fail(step, "tmem-out-of-bounds", cat("uses column ", tmem_column(address), ", which is not allocated"));
  }
  if (allocation->freed) {
    order_.fail(step, "tmem-use-after-free", cat("uses column ", tmem_column(address), " after it was freed"),
                {order_.note(*allocation->freed, "frees it here")});
  }
  allocation->last_uses[end.slot] = {step, end};
}

void TensorMemory::on_block_exit() const {
  for (const Allocation& allocation : allocations_) {
    if (allocation.freed) continue;
    order_.fail(allocation.step, "tmem-leak",
                cat("allocates ", allocation.columns, " columns that are still allocated when the block exits"));
  }
}

}  // namespace warplint::verify
