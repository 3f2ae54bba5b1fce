// Finds the word that a misspelt one was meant to be.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tppinn::expr {

/// The known word that is fewest edits from `word`, if it is near enough to be a slip.
std::optional<std::string> nearest_word(const std::string& word,
                                        const std::vector<std::string>& known);

/// "; did you mean 'X'?", or nothing.
std::string suggestion(const std::string& word, const std::vector<std::string>& known);

}  // namespace tppinn::expr
