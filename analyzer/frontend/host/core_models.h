// What host code's libraries do, written in C++ for the interpreter. A model's label lists the qualified names of the
// functions that it replaces, and its signature is theirs as the ABI sees it.
#pragma once

#include "analyzer/frontend/shim_headers.h"

namespace warplint::frontend::host {

constexpr std::string_view kModelPrefix = "warplint.model ";
constexpr std::string_view kPrimitivePrefix = "warplint.primitive ";

/// The library's own copy of std::string is no part of the unit.
constexpr ShimHeader kStringShim{"bits/c++config.h", R"(
#pragma clang system_header
#include_next <bits/c++config.h>
#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE -1
)"};

constexpr ShimHeader kCoreModels{"warplint_models.h", R"(
#pragma clang system_header

#define WARPLINT_PRIMITIVE(Result, name, ...) Result name(__VA_ARGS__) asm("warplint.primitive " #name)
#define WARPLINT_MODEL(names, Result, name, ...)                          \
  __attribute__((used)) Result name(__VA_ARGS__) asm("warplint.model " names); \
  Result name(__VA_ARGS__)

namespace __warplint {

using word = unsigned long;

WARPLINT_PRIMITIVE(void, copy, void* to, const void* from, word bytes);
WARPLINT_PRIMITIVE(void, fill, void* to, int byte, word bytes);
WARPLINT_PRIMITIVE(void*, allocate);
WARPLINT_PRIMITIVE(void*, allocate_on_device);
WARPLINT_PRIMITIVE(bool, is_known, const void* address);
WARPLINT_PRIMITIVE(bool, varies, word value);
WARPLINT_PRIMITIVE(long, property, const void* owner, const char* name, long index, long first, long highest);
WARPLINT_PRIMITIVE(void*, pointer_property, const void* owner, const char* name, long index);
WARPLINT_PRIMITIVE(int, target);
WARPLINT_PRIMITIVE(int, kernel_limit, const void* kernel, int which);
WARPLINT_PRIMITIVE(void*, function_named, const char* name);
WARPLINT_PRIMITIVE(void*, stand_in_kernel);
WARPLINT_PRIMITIVE(void, encode_tensor_map, void* map, bool is_tiled, int type, unsigned rank, void* address,
                   const void* extents, const void* strides, const unsigned* box, const unsigned* element_strides,
                   int interleave, int swizzle, int promotion, int fill);
WARPLINT_PRIMITIVE(void, launch, const void* kernel, void** arguments, const void* shape);
WARPLINT_PRIMITIVE(void, order, int kind, const void* stream, const void* event, int device);

// Where the arguments decide whether a call is valid, only valid calls are followed.
inline bool require(bool holds) {
  if (varies(holds) && !holds) __builtin_trap();
  return holds;
}

WARPLINT_MODEL("operator delete,operator delete[],free,__cxa_atexit,__cxa_thread_atexit,atexit,printf,fprintf,puts,"
               "fputs,putchar,fflush,pthread_mutex_lock,pthread_mutex_unlock,std::_Hash_bytes", word, nothing) { return 0; }
WARPLINT_MODEL("__gnu_cxx::__is_single_threaded", bool, always) { return true; }
WARPLINT_MODEL("std::basic_ostream::operator<<,std::basic_ostream::flush,"
               "std::basic_ostringstream::basic_ostringstream,std::basic_ostringstream::~basic_ostringstream,"
               "std::basic_stringstream::basic_stringstream,std::basic_stringstream::~basic_stringstream",
               void*, same, void* object) { return object; }

WARPLINT_MODEL("operator new,operator new[],malloc,calloc,aligned_alloc", void*, heap) { return allocate(); }
WARPLINT_MODEL("posix_memalign,cudaMallocHost,cudaHostAlloc,cuMemAllocHost,cuMemHostAlloc", int, heap_into, void** result) {
  *result = allocate();
  return 0;
}
WARPLINT_MODEL("realloc", void*, grown, void* old) { return old ? old : allocate(); }
WARPLINT_MODEL("memcpy,memmove,__memcpy_chk,__memmove_chk", void*, move_bytes, void* to, const void* from, word bytes) {
  copy(to, from, bytes);
  return to;
}
WARPLINT_MODEL("memset,__memset_chk", void*, set_bytes, void* to, int byte, word bytes) {
  fill(to, byte, bytes);
  return to;
}
WARPLINT_MODEL("abs", int, magnitude, int value) { return value < 0 ? -value : value; }
WARPLINT_MODEL("labs,llabs", long, long_magnitude, long value) { return value < 0 ? -value : value; }

int comparison(const void*, const void*);
WARPLINT_MODEL("strlen", word, text_length, const char* text) {
  if (!is_known(text)) return property(text, "length", -1, 1, 0);
  word length = 0;
  while (text[length] != 0) ++length;
  return length;
}
inline int compare(const unsigned char* left, const unsigned char* right, word bytes, bool is_text) {
  if (!is_known(left) || !is_known(right)) return comparison(left, right);
  for (word i = 0; i < bytes; ++i) {
    if (left[i] != right[i] || (is_text && left[i] == 0)) return left[i] - right[i];
  }
  return 0;
}
WARPLINT_MODEL("memcmp,bcmp", int, compare_bytes, const unsigned char* left, const unsigned char* right, word bytes) {
  return compare(left, right, bytes, false);
}
WARPLINT_MODEL("strncmp", int, compare_starts, const unsigned char* left, const unsigned char* right, word bytes) {
  return compare(left, right, bytes, true);
}
WARPLINT_MODEL("strcmp", int, compare_texts, const unsigned char* left, const unsigned char* right) {
  return compare(left, right, -1, true);
}

struct String {
  char* text;
  word length;
  char local[16];
};
WARPLINT_MODEL("std::to_string,std::basic_ostringstream::str,std::basic_stringstream::str", void, message, String* result) {
  *result = {result->local};
}

WARPLINT_MODEL("__cxa_guard_acquire", int, is_first_use, char* guard) { return *guard == 0; }
WARPLINT_MODEL("__cxa_guard_release", void, end_first_use, char* guard) { *guard = 1; }
WARPLINT_MODEL("pthread_once,std::__gthread_once,__gthread_once", int, once, int* is_done, void (*function)()) {
  if (*is_done == 0) function();
  *is_done = 1;
  return 0;
}
extern __thread void (*once_call)() asm("_ZSt11__once_call");
WARPLINT_MODEL("std::__once_proxy,__once_proxy", void, call_once) { once_call(); }

// A hash table keeps its first bucket, and a tree is never balanced.
struct Rehash {
  bool is_needed;
  word buckets;
};
WARPLINT_MODEL("std::__detail::_Prime_rehash_policy::_M_need_rehash", Rehash, no_rehash) { return {}; }
WARPLINT_MODEL("std::__detail::_Prime_rehash_policy::_M_next_bkt", word, one_bucket) { return 1; }

struct TreeNode {
  int is_element;
  TreeNode* parent;
  TreeNode* child[2];
};
inline TreeNode* outermost(TreeNode* node, int side) {
  while (node->child[side]) node = node->child[side];
  return node;
}
inline TreeNode* neighbour(TreeNode* node, int side) {
  if (!node->is_element) return node->child[1];
  if (node->child[side]) return outermost(node->child[side], 1 - side);
  while (node->parent->is_element && node == node->parent->child[side]) node = node->parent;
  return node->parent;
}
WARPLINT_MODEL("std::_Rb_tree_increment", TreeNode*, next_node, TreeNode* node) { return neighbour(node, 1); }
WARPLINT_MODEL("std::_Rb_tree_decrement", TreeNode*, previous_node, TreeNode* node) { return neighbour(node, 0); }
inline void find_ends(TreeNode* header) {
  for (int side = 0; side < 2; ++side) header->child[side] = header->parent ? outermost(header->parent, side) : header;
}
WARPLINT_MODEL("std::_Rb_tree_insert_and_rebalance", void, insert_node, bool is_left, TreeNode* node, TreeNode* parent,
               TreeNode* header) {
  *node = {1, parent};
  (parent == header ? header->parent : parent->child[!is_left]) = node;
  find_ends(header);
}
WARPLINT_MODEL("std::_Rb_tree_rebalance_for_erase", TreeNode*, erase_node, TreeNode* node, TreeNode* header) {
  TreeNode* heir = node->child[node->child[1] != nullptr];
  if (node->child[0] && node->child[1]) {
    node->child[0]->parent = outermost(heir, 0);
    node->child[0]->parent->child[0] = node->child[0];
  }
  if (heir) heir->parent = node->parent;
  (node->parent == header ? header->parent : node->parent->child[node == node->parent->child[1]]) = heir;
  find_ends(header);
  return node;
}

struct ListNode {
  ListNode* next;
  ListNode* previous;
};
WARPLINT_MODEL("std::__detail::_List_node_base::_M_hook", void, link_node, ListNode* node, ListNode* position) {
  *node = {position, position->previous};
  position->previous = position->previous->next = node;
}
WARPLINT_MODEL("std::__detail::_List_node_base::_M_unhook", void, unlink_node, ListNode* node) {
  node->previous->next = node->next;
  node->next->previous = node->previous;
}

}  // namespace __warplint

#include <warplint_cuda_models.h>
#include <warplint_torch_models.h>
#include <warplint_ggml_models.h>
#include <warplint_stand_ins.h>

#undef WARPLINT_PRIMITIVE
#undef WARPLINT_MODEL
)"};

}  // namespace warplint::frontend::host
