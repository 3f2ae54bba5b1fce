// Reading a TOML table so that each option is declared once, by the line that reads it. That line
// gives its type and default, makes its key known, and writes it to the resolved config.
#pragma once

#include <filesystem>
#include <span>

#include "problem/toml.hpp"
#include "tppinn/compute/kernels.hpp"
#include "tppinn/expr/scope.hpp"

namespace tppinn::problem {

using compute::Index;

/// The name under which `--set` values appear in messages.
inline constexpr const char* command_line = "--set";

/// A value in a config. Each accessor throws an `InputError` that gives place, key and rule.
class Entry {
 public:
  Entry(const toml::node& node, std::string name) : node_(&node), name_(std::move(name)) {}

  [[nodiscard]] const toml::node& node() const { return *node_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Such as "config.toml:12: training.seed".
  [[nodiscard]] std::string origin() const;
  [[noreturn]] void fail(const std::string& cause) const;
  /// Fails with "must be RULE, not VALUE".
  [[noreturn]] void must_be(const std::string& rule) const;

  [[nodiscard]] bool is_auto() const { return node_->value<std::string>() == "auto"; }
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::string text() const;
  /// Relative to the file that holds it.
  [[nodiscard]] std::filesystem::path path() const;
  /// 30, 30.0 and 3e1 are all whole.
  [[nodiscard]] Index whole(Index least, Index most = Index{1} << 53) const;
  [[nodiscard]] double positive() const;
  [[nodiscard]] double nonnegative() const;
  /// Text or a number, as an expression.
  [[nodiscard]] expr::Source source() const;
  /// The position of the value among `words`.
  [[nodiscard]] std::size_t choice(std::span<const char* const> words) const;
  /// An array's elements; a lone value counts as an array of one.
  [[nodiscard]] std::vector<Entry> list() const;

 private:
  [[nodiscard]] double number() const;

  const toml::node* node_;
  std::string name_;
};

/// One table, seen through its layers: the command line, the file, and the files that it extends.
class Section {
 public:
  /// Earlier layers win. `resolved` receives every value read, and must outlive this.
  Section(std::vector<const toml::table*> layers, std::string name, toml::table& resolved);

  [[nodiscard]] std::string origin() const;
  [[nodiscard]] const toml::table& resolved() const { return *resolved_; }
  [[nodiscard]] bool empty() const;

  std::optional<Entry> find(const std::string& key);
  /// Fails with `why` if the key is missing.
  Entry require(const std::string& key, const std::string& why);
  /// The key's value, or else the fallback.
  template <class T>
  Entry get(const std::string& key, T fallback) {
    if (const auto entry = find(key)) return *entry;
    return {resolved_->insert_or_assign(key, fallback).first->second, name_of(key)};
  }
  /// Nothing if the key is missing or "auto".
  std::optional<Entry> unless_auto(const std::string& key);
  /// A path, which the resolved config gets as an absolute one.
  std::filesystem::path require_path(const std::string& key, const std::string& why);
  /// Accepts a key and leaves it out of the resolved config.
  void ignore(const std::string& key) { known_.push_back(key); }

  Section section(const std::string& key);
  /// The tables of an array of tables.
  std::vector<Section> sections(const std::string& key);
  /// Every key, in a table whose keys are the user's own names.
  std::vector<std::pair<std::string, Entry>> entries();
  /// Makes `defaults` answer for the keys that this table leaves out.
  void inherit(const Section& defaults);
  void inherit(const toml::table& defaults) { layers_.push_back(&defaults); }

  /// Fails on any key that nothing has asked for, and names the nearest known one.
  void finish() const;

 private:
  [[nodiscard]] std::optional<Entry> peek(const std::string& key) const;
  [[nodiscard]] std::string name_of(const std::string& key) const;
  [[nodiscard]] std::vector<std::string> unknown_keys() const;

  std::vector<const toml::table*> layers_;
  std::size_t own_layers_;  // the rest are inherited
  std::string name_;
  toml::table* resolved_;
  std::vector<std::string> known_;
  std::string file_;  // to blame when the table is missing altogether
};

}  // namespace tppinn::problem
