// What host code is given and does not compute: arguments, what they point to, and the results of unknown calls.
#pragma once

#include <map>
#include <set>

#include "analyzer/launch/host/code.h"

namespace warplint::launch {

constexpr uint64_t mixed(uint64_t key, uint64_t more) {
  key = ((key + 1) * 0xd6e8feb86659fd93 ^ more) * 0x9e3779b97f4a7c15;
  return key ^ key >> 31;
}

/// Each scalar of these objects becomes a symbol when it is first read. They keep their ids from run to run.
class Outside {
 public:
  struct Object {
    std::string name;
    std::shared_ptr<const TypeLayout> type;  ///< May be null.
    symbolic::Symbol::Source source = symbolic::Symbol::Source::kInvented;
    bool is_pointee = false;  ///< Its name is that of a pointer, and it may be an array.
    std::optional<uint64_t> initial;
  };

  /// `describe` is called if the key is new.
  template <typename Describe>
  ObjectId object(uint64_t key, const Describe& describe) {
    const auto [entry, is_new] = by_key_.try_emplace(key, kFirstOutsideObject + objects_.size());
    if (is_new) objects_.push_back({describe()});
    return entry->second;
  }
  bool has(ObjectId id) const { return id - kFirstOutsideObject < objects_.size(); }
  const Object& operator[](ObjectId id) const { return objects_[id - kFirstOutsideObject].object; }
  bool is_full() const { return objects_.size() > kMostObjects; }

  /// Where no type says what is there, `is_pointer` does.
  Word read(ObjectId id, int64_t offset, unsigned bytes, bool is_pointer, symbolic::Terms& terms,
            const symbolic::Assignment& values);
  /// Whether the host code has read all these bytes in some run.
  bool was_read(ObjectId id, int64_t offset, unsigned bytes) const;
  /// Those that the host code has so far read from these bytes.
  std::set<symbolic::SymbolId> symbols_in(ObjectId id, int64_t offset, int64_t bytes) const;

 private:
  static constexpr size_t kMostObjects = 1 << 18;

  struct Field {
    uint32_t size = 0;
    symbolic::SymbolId symbol = kNone;  ///< Padding and references have none.
    ObjectId pointee = kNone;
    uint64_t element_size = 0;
    uint64_t range_start = 0;
  };
  struct Known {
    Object object;
    std::map<int64_t, Field> fields;
  };
  using Fields = std::map<int64_t, Field>::const_iterator;

  std::optional<Fields> field_at(ObjectId id, int64_t offset) const;
  Fields add_field(ObjectId id, int64_t offset, unsigned bytes, bool is_pointer, symbolic::Terms& terms);
  Word word_of(ObjectId id, Fields field, symbolic::Terms& terms, const symbolic::Assignment& values);

  std::vector<Known> objects_;
  std::map<uint64_t, ObjectId> by_key_;
};

}  // namespace warplint::launch
