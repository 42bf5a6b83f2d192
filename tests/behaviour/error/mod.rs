//! How failures reach the program, and what they leave behind.

mod failure_of_any_call;
mod kinds;
mod panicking_logger;
mod reports;
