#include "problem/section.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "tppinn/expr/spelling.hpp"

namespace tppinn::problem {
namespace {

std::string file_of(const toml::node& node) {
  return node.source().path ? *node.source().path : std::string();
}

std::string place_of(const toml::node& node) {
  const std::string file = file_of(node);
  return file == command_line ? file : fmt::format("{}:{}", file, node.source().begin.line);
}

}  // namespace

std::string Entry::origin() const { return fmt::format("{}: {}", place_of(*node_), name_); }

void Entry::fail(const std::string& cause) const {
  throw InputError(fmt::format("{}: {}", origin(), cause));
}

void Entry::must_be(const std::string& rule) const {
  std::ostringstream value;
  if (node_->is_table()) {
    value << "a table";
  } else {
    value << toml::toml_formatter(*node_, toml::format_flags::allow_unicode_strings |
                                              toml::format_flags::relaxed_float_precision);
  }
  fail(fmt::format("must be {}, not {:.60}", rule, value.str()));
}

bool Entry::flag() const {
  if (!node_->is_boolean()) must_be("true or false");
  return node_->value_or(false);
}

std::string Entry::text() const {
  if (!node_->is_string()) must_be("text in quotes");
  return node_->value_or(std::string());
}

std::filesystem::path Entry::path() const {
  return (std::filesystem::path(file_of(*node_)).parent_path() / text()).lexically_normal();
}

double Entry::number() const {
  if (const auto* integer = node_->as_integer()) return static_cast<double>(integer->get());
  const double value = node_->value_exact<double>().value_or(std::nan(""));
  return std::isfinite(value) ? value : std::nan("");
}

Index Entry::whole(Index least, Index most) const {
  const double value = number();
  if (value != std::round(value) || value < static_cast<double>(least)) {
    must_be(fmt::format("a whole number of at least {}", least));
  }
  if (value > static_cast<double>(most)) must_be(fmt::format("at most {}", most));
  return static_cast<Index>(value);
}

double Entry::positive() const {
  if (std::isnan(number()) || number() <= 0) must_be("a number above zero");
  return number();
}

double Entry::nonnegative() const {
  if (std::isnan(number()) || number() < 0) must_be("a number that is not negative");
  return number();
}

expr::Source Entry::source() const {
  if (node_->is_string()) return {text(), origin()};
  if (std::isnan(number())) must_be("a finite number, or an expression in quotes");
  return {fmt::format("{}", number()), origin()};
}

std::size_t Entry::choice(std::span<const char* const> words) const {
  const std::vector<std::string> known(words.begin(), words.end());
  const auto found = std::ranges::find(known, node_->value_or(std::string()));
  if (found == known.end()) must_be(fmt::format("one of \"{}\"", fmt::join(known, "\", \"")));
  return found - known.begin();
}

std::vector<Entry> Entry::list() const {
  if (!node_->is_array()) return {*this};
  std::vector<Entry> elements;
  for (const toml::node& element : *node_->as_array()) elements.emplace_back(element, name_);
  return elements;
}

Section::Section(std::vector<const toml::table*> layers, std::string name, toml::table& resolved)
    : layers_(std::move(layers)),
      own_layers_(layers_.size()),
      name_(std::move(name)),
      resolved_(&resolved) {
  for (const toml::table* layer : layers_) {
    if (file_.empty() && file_of(*layer) != command_line) file_ = file_of(*layer);
  }
}

std::string Section::name_of(const std::string& key) const {
  return name_.empty() ? key : name_ + "." + key;
}

std::string Section::origin() const {
  return fmt::format("{}: {}", layers_.empty() ? file_ : place_of(*layers_.front()), name_);
}

bool Section::empty() const { return std::ranges::all_of(layers_, &toml::table::empty); }

std::optional<Entry> Section::peek(const std::string& key) const {
  for (const toml::table* layer : layers_) {
    if (const toml::node* node = layer->get(key)) return Entry(*node, name_of(key));
  }
  return std::nullopt;
}

std::optional<Entry> Section::find(const std::string& key) {
  known_.push_back(key);
  auto entry = peek(key);
  if (entry)
    entry->node().visit([&](const auto& value) { resolved_->insert_or_assign(key, value); });
  return entry;
}

Entry Section::require(const std::string& key, const std::string& why) {
  if (const auto entry = find(key)) return *entry;
  if (const auto slip = expr::nearest_word(key, unknown_keys())) {
    if (const auto entry = peek(*slip))
      entry->fail(fmt::format("unknown key; did you mean '{}'?", key));
  }
  throw InputError(fmt::format("{}: '{}' is missing: {}", origin(), key, why));
}

std::optional<Entry> Section::unless_auto(const std::string& key) {
  const Entry entry = get(key, "auto");
  return entry.is_auto() ? std::nullopt : std::optional(entry);
}

std::filesystem::path Section::require_path(const std::string& key, const std::string& why) {
  std::filesystem::path path = absolute(require(key, why).path()).lexically_normal();
  resolved_->insert_or_assign(key, path.string());
  return path;
}

Section Section::section(const std::string& key) {
  known_.push_back(key);
  std::vector<const toml::table*> layers;
  for (const toml::table* layer : layers_) {
    const toml::node* node = layer->get(key);
    if (node == nullptr) continue;
    const Entry entry(*node, name_of(key));
    if (entry.is_auto() || (!layers.empty() && !node->is_table())) break;
    if (!node->is_table()) entry.must_be("a table");
    layers.push_back(node->as_table());
  }
  Section inner(layers, name_of(key),
                *resolved_->insert_or_assign(key, toml::table()).first->second.as_table());
  inner.file_ = file_;
  return inner;
}

std::vector<Section> Section::sections(const std::string& key) {
  known_.push_back(key);
  const auto entry = peek(key);
  if (!entry || entry->list().empty()) return {};
  toml::array& resolved = *resolved_->insert_or_assign(key, toml::array()).first->second.as_array();
  std::vector<Section> tables;
  for (const Entry& element : entry->list()) {
    if (!element.node().is_table()) element.must_be("a list of tables");
    tables.emplace_back(std::vector{element.node().as_table()}, name_of(key),
                        resolved.emplace_back<toml::table>());
  }
  return tables;
}

std::vector<std::pair<std::string, Entry>> Section::entries() {
  std::vector<std::pair<std::string, Entry>> all;
  for (const std::string& key : unknown_keys()) {
    if (const auto entry = find(key)) all.emplace_back(key, *entry);
  }
  return all;
}

void Section::inherit(const Section& defaults) {
  layers_.insert(layers_.end(), defaults.layers_.begin(), defaults.layers_.end());
}

std::vector<std::string> Section::unknown_keys() const {
  std::set<std::string> keys;
  for (const toml::table* layer : std::span(layers_).first(own_layers_)) {
    for (const auto& [key, value] : *layer) keys.emplace(key.str());
  }
  for (const std::string& key : known_) keys.erase(key);
  return {keys.begin(), keys.end()};
}

void Section::finish() const {
  for (const std::string& key : unknown_keys()) {
    std::string hint = expr::suggestion(key, known_);
    if (hint.empty() && !known_.empty()) {
      hint = fmt::format("; the keys here are {}",
                         fmt::join(std::set(known_.begin(), known_.end()), ", "));
    }
    if (const auto entry = peek(key)) entry->fail("unknown key" + hint);
  }
}

}  // namespace tppinn::problem
