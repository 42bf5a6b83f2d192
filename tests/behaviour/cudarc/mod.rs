//! Sharing contexts, streams and memory with cudarc.

mod sharing;
mod untracked_streams;
