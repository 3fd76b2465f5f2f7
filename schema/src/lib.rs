//! The rookscope layout language.
