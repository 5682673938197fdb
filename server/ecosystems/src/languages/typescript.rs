use super::javascript::JAVASCRIPT;
use super::table::Language;

pub(super) const TYPESCRIPT: Language = Language {
    extensions: "ts mts cts",
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    ..JAVASCRIPT
};

pub(super) const TSX: Language = Language {
    extensions: "tsx",
    grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
    ..JAVASCRIPT
};
