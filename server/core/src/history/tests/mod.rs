mod properties;
mod simulation;
mod transitions;
