//! Buffers, views, layouts and copies.

mod alignment;
mod bounds;
mod buffers;
mod copies;
mod foreign;
mod layouts;
mod loans;
mod uploads;
