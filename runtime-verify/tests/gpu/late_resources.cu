// A race in a kernel that needs something which the driver sets up at its first launch. A macro says what.
#include <cassert>
#include <cstdio>

__global__ void __launch_bounds__(64) reverse(const int* in, int* out, void** memory, int count) {
  __shared__ int words[64];
  int word = in[threadIdx.x];
#if defined(ASSERT)
  assert(count > 0);
#elif defined(PRINTF)
  if (count < 0) printf("the count is %d\n", count);
#elif defined(HEAP)
  if (count < 0) *memory = malloc(count);
#elif defined(STACK)
  int table[1024] = {};
  table[word % 1024] = count;
  word = table[count];
#endif
  words[threadIdx.x] = word;
  out[threadIdx.x] = words[63 - threadIdx.x];
}
