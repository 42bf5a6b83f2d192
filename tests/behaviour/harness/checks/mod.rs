//! Tests of the harness: it catches the mistakes that the other tests rely on it to catch.

mod stand_in;
