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
pub(crate) fn ascii_ptx(text: &str) -> String {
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

/// Adds the cause to NVRTC's `log` if it has stumbled over a header's byte-order mark. NVRTC reads
/// included files by itself, so the crate cannot remove theirs.
#[cfg(feature = "nvrtc")]
pub(super) fn explain_marked_header(log: String) -> String {
    let has_mark =
        |file: &&str| std::fs::read_to_string(file).is_ok_and(|it| it.starts_with(BYTE_ORDER_MARK));
    let marked = log
        .lines()
        .filter_map(|line| line.strip_suffix("(1): error: unrecognized token"))
        .find(has_mark);
    match marked {
        Some(file) => format!(
            "{file} starts with a byte-order mark, which NVRTC refuses in an included file. Save \
             it as UTF-8 without one\n{log}"
        ),
        None => log,
    }
}
