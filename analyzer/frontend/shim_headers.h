// Headers that go ahead of the user's include paths, so that the compiler sees the code that nvcc sees.
#pragma once

#include <array>
#include <string_view>

namespace warplint::frontend {

struct ShimHeader {
  std::string_view name;
  std::string_view text;
};

/// Asserts state preconditions, so they stay alive under NDEBUG. All else that tests NDEBUG still sees it.
constexpr ShimHeader kAssertShim{"assert.h", R"(
#pragma GCC system_header
#pragma push_macro("NDEBUG")
#undef NDEBUG
#include_next <assert.h>
#pragma pop_macro("NDEBUG")
)"};

/// nvcc leaves no trace of an assumption in its PTX, and the search needs it as a precondition.
constexpr ShimHeader kAssumeShim{"warplint_assume.h", R"(
#include <cuda_runtime.h>
#define __builtin_assume(...) ((__VA_ARGS__) ? (void)0 : __trap())
)"};

/// CUTLASS turns its Blackwell code off under Clang, in a way that no flag overrides.
constexpr ShimHeader kCutlassPlatformShim{"cutlass/platform/platform.h", R"(
#include_next <cutlass/platform/platform.h>
#undef CUTLASS_CLANG_CUDA
#define CUTLASS_CLANG_CUDA 0
)"};

/// Clang's own headers include this one, which a toolkit without cuRAND lacks.
constexpr ShimHeader kCurandShim{"curand_mtgp32_kernel.h", R"(
#pragma clang system_header
#if __has_include_next(<curand_mtgp32_kernel.h>)
#include_next <curand_mtgp32_kernel.h>
#endif
)"};

/// Clang's code for textures takes a tenth of a small unit's time. A unit that needs it fails here, and gets it then.
constexpr ShimHeader kNoTexturesShim{"__clang_cuda_texture_intrinsics.h", R"(
template <class... Arguments>
__device__ void __warplint_no_textures(Arguments...) = delete;
#define __nv_tex_surf_handler(...) __warplint_no_textures(__VA_ARGS__)
)"};

/// nvcc's atomic built-ins. Clang's own lose their scope, and its updates their order, so flags are written in PTX.
constexpr ShimHeader kAtomicsPrelude{"warplint_atomics.h", R"(
#pragma clang system_header

enum { __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL,
       __NV_ATOMIC_SEQ_CST };
enum { __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER, __NV_THREAD_SCOPE_DEVICE,
       __NV_THREAD_SCOPE_SYSTEM };

#define WARPLINT_SCOPED(head, ...)                                                           \
  switch (scope) {                                                                           \
    case __NV_THREAD_SCOPE_CLUSTER: __asm__ volatile(head ".cluster" __VA_ARGS__); break;    \
    case __NV_THREAD_SCOPE_DEVICE: __asm__ volatile(head ".gpu" __VA_ARGS__); break;         \
    case __NV_THREAD_SCOPE_SYSTEM: __asm__ volatile(head ".sys" __VA_ARGS__); break;         \
    default: __asm__ volatile(head ".cta" __VA_ARGS__);                                      \
  }
#define WARPLINT_SCOPE int scope = __NV_THREAD_SCOPE_SYSTEM

__device__ inline void __nv_atomic_thread_fence(int order, WARPLINT_SCOPE) {
  if (order == __NV_ATOMIC_SEQ_CST) {
    WARPLINT_SCOPED("fence.sc", ";" ::: "memory")
  } else if (order != __NV_ATOMIC_RELAXED) {
    WARPLINT_SCOPED("fence.acq_rel", ";" ::: "memory")
  }
}

// Each takes a word, and gives the one that it found.
#define WARPLINT_ORDERED(name, Word, reg, head, acquire, release, both, tail)                                   \
  template <class T>                                                                                            \
  __device__ inline Word __warplint_##name(T* address, Word a, Word b, int order, int scope) {                  \
    if (order == __NV_ATOMIC_SEQ_CST) __nv_atomic_thread_fence(order, scope);                                   \
    if (order == __NV_ATOMIC_RELAXED) {                                                                         \
      WARPLINT_SCOPED(head ".relaxed", tail : "+" reg(a) : "l"(address), reg(b) : "memory")                     \
    } else if (order == __NV_ATOMIC_RELEASE) {                                                                  \
      WARPLINT_SCOPED(head release, tail : "+" reg(a) : "l"(address), reg(b) : "memory")                        \
    } else if (order < __NV_ATOMIC_RELEASE) {                                                                   \
      WARPLINT_SCOPED(head acquire, tail : "+" reg(a) : "l"(address), reg(b) : "memory")                        \
    } else {                                                                                                    \
      WARPLINT_SCOPED(head both, tail : "+" reg(a) : "l"(address), reg(b) : "memory")                           \
    }                                                                                                           \
    return a;                                                                                                   \
  }
#define WARPLINT_WORDS(name, head, acquire, release, both, type, operands)                   \
  WARPLINT_ORDERED(name, unsigned, "r", head, acquire, release, both, type "32 " operands)   \
  WARPLINT_ORDERED(name, unsigned long long, "l", head, acquire, release, both, type "64 " operands)
#define WARPLINT_ATOM(name, type, operands) WARPLINT_WORDS(name, "atom", ".acquire", ".release", ".acq_rel", type, operands)
WARPLINT_WORDS(load, "ld", ".acquire", ".relaxed", ".acquire", ".b", "%0, [%1];")
WARPLINT_WORDS(store, "st", ".relaxed", ".release", ".release", ".b", "[%1], %2;")
WARPLINT_ATOM(add, ".add.u", "%0, [%1], %2;")
WARPLINT_ATOM(and, ".and.b", "%0, [%1], %2;")
WARPLINT_ATOM(or, ".or.b", "%0, [%1], %2;")
WARPLINT_ATOM(xor, ".xor.b", "%0, [%1], %2;")
WARPLINT_ATOM(exchange, ".exch.b", "%0, [%1], %2;")
WARPLINT_ATOM(swap, ".cas.b", "%0, [%1], %0, %2;")

template <unsigned long Size> struct __warplint_word { using type = unsigned; };
template <> struct __warplint_word<8> { using type = unsigned long long; };
#define WARPLINT_IS_WORD (__is_integral(T) && (sizeof(T) == 4 || sizeof(T) == 8))
#define WARPLINT_CALL(name, a, b) \
  static_cast<T>(__warplint_##name(address, typename __warplint_word<sizeof(T)>::type(a), \
                                   typename __warplint_word<sizeof(T)>::type(b), order, scope))

#define WARPLINT_UPDATE(name, is_word, call)                                                               \
  template <class T, class V>                                                                              \
  __device__ inline __remove_cv(T) __nv_atomic_fetch_##name(T* address, V value, int order, WARPLINT_SCOPE) { \
    if constexpr (is_word) {                                                                               \
      return call;                                                                                         \
    } else {                                                                                               \
      if (order >= __NV_ATOMIC_RELEASE) __nv_atomic_thread_fence(order, scope);                            \
      const auto old = __atomic_fetch_##name(address, value, __NV_ATOMIC_RELAXED);                         \
      if (order != __NV_ATOMIC_RELEASE) __nv_atomic_thread_fence(order, scope);                            \
      return old;                                                                                          \
    }                                                                                                      \
  }                                                                                                        \
  template <class T, class V>                                                                              \
  __device__ inline void __nv_atomic_##name(T* address, V value, int order, WARPLINT_SCOPE) {              \
    __nv_atomic_fetch_##name(address, value, order, scope);                                                \
  }
WARPLINT_UPDATE(add, WARPLINT_IS_WORD, WARPLINT_CALL(add, 0, value))
WARPLINT_UPDATE(sub, WARPLINT_IS_WORD, WARPLINT_CALL(add, 0, 0 - T(value)))
WARPLINT_UPDATE(and, WARPLINT_IS_WORD, WARPLINT_CALL(and, 0, value))
WARPLINT_UPDATE(or, WARPLINT_IS_WORD, WARPLINT_CALL(or, 0, value))
WARPLINT_UPDATE(xor, WARPLINT_IS_WORD, WARPLINT_CALL(xor, 0, value))
WARPLINT_UPDATE(min, false, {})
WARPLINT_UPDATE(max, false, {})

template <class T>
__device__ inline __remove_cv(T) __nv_atomic_load_n(T* address, int order, WARPLINT_SCOPE) {
  if constexpr (WARPLINT_IS_WORD) return WARPLINT_CALL(load, 0, 0);
  else return __atomic_load_n(address, order);
}
template <class T, class V>
__device__ inline void __nv_atomic_load(T* address, V* result, int order, WARPLINT_SCOPE) {
  if constexpr (WARPLINT_IS_WORD) *result = WARPLINT_CALL(load, 0, 0);
  else __atomic_load(address, result, order);
}
template <class T, class V>
__device__ inline void __nv_atomic_store_n(T* address, V value, int order, WARPLINT_SCOPE) {
  if constexpr (WARPLINT_IS_WORD) (void)WARPLINT_CALL(store, 0, value);
  else __atomic_store_n(address, value, order);
}
template <class T, class V>
__device__ inline void __nv_atomic_store(T* address, V* value, int order, WARPLINT_SCOPE) {
  if constexpr (WARPLINT_IS_WORD) (void)WARPLINT_CALL(store, 0, *value);
  else __atomic_store(address, value, order);
}
template <class T, class V>
__device__ inline __remove_cv(T) __nv_atomic_exchange_n(T* address, V value, int order, WARPLINT_SCOPE) {
  if constexpr (WARPLINT_IS_WORD) return WARPLINT_CALL(exchange, 0, value);
  else return __atomic_exchange_n(address, value, order);
}
template <class T, class V>
__device__ inline void __nv_atomic_exchange(T* address, V* value, V* old, int order, WARPLINT_SCOPE) {
  if constexpr (WARPLINT_IS_WORD) *old = WARPLINT_CALL(exchange, 0, *value);
  else __atomic_exchange(address, value, old, order);
}
template <class T, class V>
__device__ inline bool __nv_atomic_compare_exchange(T* address, V* expected, V* value, bool, int order, int failure,
                                                    WARPLINT_SCOPE) {
  if constexpr (WARPLINT_IS_WORD) {
    const V wanted = *expected;
    return (*expected = WARPLINT_CALL(swap, wanted, *value)) == wanted;
  } else {
    return __atomic_compare_exchange(address, expected, value, false, order, failure);
  }
}
template <class T, class V, class W>
__device__ inline bool __nv_atomic_compare_exchange_n(T* address, V* expected, W value, bool weak, int order,
                                                      int failure, WARPLINT_SCOPE) {
  V replacement = value;
  return __nv_atomic_compare_exchange(address, expected, &replacement, weak, order, failure, scope);
}

#undef WARPLINT_ATOM
#undef WARPLINT_CALL
#undef WARPLINT_IS_WORD
#undef WARPLINT_ORDERED
#undef WARPLINT_SCOPE
#undef WARPLINT_SCOPED
#undef WARPLINT_UPDATE
#undef WARPLINT_WORDS
)"};

/// What nvcc declares and Clang's CUDA headers do not.
constexpr ShimHeader kPrelude{"warplint_prelude.h", R"(
#pragma clang system_header

#include <assert.h>
#include <math.h>
#include <stdio.h>

#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#include <warplint_atomics.h>
#endif

#define WARPLINT_PAIRWISE(suffix)                                                                   \
  static __device__ inline float2 __fadd2_##suffix(float2 a, float2 b) {                            \
    return {a.x + b.x, a.y + b.y};                                                                  \
  }                                                                                                 \
  static __device__ inline float2 __fmul2_##suffix(float2 a, float2 b) {                            \
    return {a.x * b.x, a.y * b.y};                                                                  \
  }                                                                                                 \
  static __device__ inline float2 __ffma2_##suffix(float2 a, float2 b, float2 c) {                  \
    return {a.x * b.x + c.x, a.y * b.y + c.y};                                                      \
  }
WARPLINT_PAIRWISE(rn)
WARPLINT_PAIRWISE(rz)
WARPLINT_PAIRWISE(ru)
WARPLINT_PAIRWISE(rd)
#undef WARPLINT_PAIRWISE

#define WARPLINT_HINTED(load, store)                                                    \
  template <class T> __device__ inline T load(const T* address) { return *address; }     \
  template <class T> __device__ inline void store(T* address, __remove_cv(T) value) { *address = value; }
WARPLINT_HINTED(__ldca, __stwb)
WARPLINT_HINTED(__ldcg, __stcg)
WARPLINT_HINTED(__ldcs, __stcs)
WARPLINT_HINTED(__ldlu, __stwt)
#undef WARPLINT_HINTED

static __device__ inline float __tanhf(float x) { return tanhf(x); }
#define __prof_trigger(counter)
#define __drop(...) ((void)0)  // What an assert with side effects is renamed to under NDEBUG.

extern "C" {
__device__ inline unsigned short __nv_bswap16_impl(unsigned short x) { return __builtin_bswap16(x); }
__device__ inline unsigned __nv_bswap32_impl(unsigned x) { return __builtin_bswap32(x); }
__device__ inline unsigned long long __nv_bswap64_impl(unsigned long long x) { return __builtin_bswap64(x); }
__device__ inline void* __nv_associate_access_property_impl(const void* address, unsigned long long) {
  return const_cast<void*>(address);
}
}

// Clang would drop these attributes without a word. The annotations are named after the attributes of LLVM's.
#define WARPLINT_SPREAD(...) __VA_ARGS__
#undef __maxnreg__
#define __maxnreg__(registers) __attribute__((annotate("nvvm.maxnreg", registers)))
#undef __cluster_dims__
#define __cluster_dims__(...) __VA_OPT__(__attribute__((annotate("nvvm.cluster_dim", __VA_ARGS__))))
#undef __block_size__
#define __block_size__(block, ...) __attribute__((annotate("nvvm.reqntid", WARPLINT_SPREAD block) \
                                                  __VA_OPT__(, annotate("nvvm.cluster_dim", WARPLINT_SPREAD __VA_ARGS__))))

#undef __managed__
#define __managed__ __device__

#define WARPLINT_HOST_ORDER(prefix, Result, A, B)                                                     \
  static __host__ inline Result prefix##max(A a, B b) { return (Result)a < (Result)b ? b : a; }       \
  static __host__ inline Result prefix##min(A a, B b) { return (Result)b < (Result)a ? b : a; }
#define WARPLINT_HOST_ORDERS(Narrow, Wide)  \
  WARPLINT_HOST_ORDER(, Narrow, Narrow, Narrow) \
  WARPLINT_HOST_ORDER(, Wide, Narrow, Wide)     \
  WARPLINT_HOST_ORDER(, Wide, Wide, Narrow)     \
  WARPLINT_HOST_ORDER(, Wide, Wide, Wide)
WARPLINT_HOST_ORDERS(int, unsigned)
WARPLINT_HOST_ORDERS(long, unsigned long)
WARPLINT_HOST_ORDERS(long long, unsigned long long)
WARPLINT_HOST_ORDERS(float, double)
WARPLINT_HOST_ORDER(u, unsigned, unsigned, unsigned)
WARPLINT_HOST_ORDER(ll, long long, long long, long long)
WARPLINT_HOST_ORDER(ull, unsigned long long, unsigned long long, unsigned long long)
#undef WARPLINT_HOST_ORDERS
#undef WARPLINT_HOST_ORDER
)"};

}  // namespace warplint::frontend
