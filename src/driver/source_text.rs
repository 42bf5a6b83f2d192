//! Makes PTX and CUDA C, as editors save them, fit for NVIDIA's compilers.
//!
//! Each line keeps its number, so that a compiler's log still points to the right place.

const BYTE_ORDER_MARK: char = '\u{feff}';
/// Ctrl-Z, with which DOS tools such as `copy` end a text file.
const END_OF_FILE: char = '\x1a';

/// Removes what an editor adds around the text, and ends every line with a line feed.
///
/// Both compilers refuse a byte-order mark, and NVRTC a Ctrl-Z. Neither takes a lone carriage
/// return for the end of a line, so there the first `//` would hide all the rest.
pub(super) fn plain_lines(text: &str) -> String {
    let text = text.trim_end_matches(['\0', END_OF_FILE, '\r', '\n']);
    let line_end = if text.contains('\n') { '\n' } else { '\r' };
    text.split(line_end)
        .map(|line| line.trim_end_matches('\r'))
        // Where files have been joined, their marks are in the middle.
        .map(|line| line.trim_start_matches([END_OF_FILE, BYTE_ORDER_MARK]))
        .flat_map(|line| [line, "\n"])
        .collect()
}

/// Like [`plain_lines`], for PTX. Its compiler refuses any character beyond ASCII, even in a
/// comment or a file name. Anywhere else, the `?` that takes its place is still an error.
pub(super) fn ascii_ptx(text: &str) -> String {
    let text = plain_lines(text);
    if text.is_ascii() {
        return text;
    }
    let to_ascii = |character: char| match character {
        _ if character.is_ascii() => character,
        _ if character.is_whitespace() => ' ',
        _ => '?',
    };
    text.chars().map(to_ascii).collect()
}
