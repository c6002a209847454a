#pragma once

#include "readers/shell/launcher.hpp"
#include "readers/shell/syntax.hpp"

// Follows a script as bash would, except that a command is only ever looked at.

namespace memest::shell {

/// The last command that starts training. Fails, with the likely cause, if there is none.
Training follow_script(Context& context, Variables variables, const Text& script,
                       const Marker& marker);
/// The arguments that `words` become, where no script stands around them.
Words expand_words(Context& context, Variables variables, std::span<const Word> words);

}  // namespace memest::shell
