//! Output for people. Names and messages from outside stay text: they never reach a terminal as commands.

use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Heading,
    Good,
    Warning,
    Bad,
}

/// Lines of text, each in one tone.
#[derive(Default)]
pub struct Page(Vec<(Tone, String)>);

impl Page {
    pub fn line(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.0.push((tone, inert(text.as_ref())));
    }

    pub fn gap(&mut self) {
        self.line(Tone::Plain, "");
    }

    pub fn field(&mut self, tone: Tone, label: &str, value: impl std::fmt::Display) {
        self.line(tone, format!("  {label:<9}{value}"));
    }

    pub fn table(&mut self, header: &[&str], rows: impl IntoIterator<Item = (Tone, Vec<String>)>) {
        let header = (Tone::Heading, header.iter().map(ToString::to_string).collect::<Vec<_>>());
        let mut widths = vec![0; header.1.len()];
        let rows: Vec<_> = [header].into_iter().chain(rows).collect();
        for (_, cells) in &rows {
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = inert(cell).chars().count().max(*width);
            }
        }
        for (tone, cells) in rows {
            let padded = cells.iter().zip(&widths).map(|(cell, width)| format!("{:width$}   ", inert(cell)));
            self.line(tone, padded.collect::<String>().trim_end());
        }
    }

    pub fn plain(&self) -> String {
        self.0.iter().map(|(_, text)| format!("{text}\n")).collect()
    }

    pub fn print(&self) -> Result<()> {
        let declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        if declined || !std::io::stdout().is_terminal() {
            return print(&self.plain());
        }
        print(&self.0.iter().map(|(tone, text)| paint(*tone, text)).collect::<String>())
    }
}

fn paint(tone: Tone, text: &str) -> String {
    use clap::builder::styling::{AnsiColor, Style};
    let style = match tone {
        Tone::Plain => Style::new(),
        Tone::Heading => Style::new().bold(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Warning => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
    };
    format!("{style}{text}{style:#}\n")
}

/// Whether a character could move the cursor, end the line, or reorder the text around it.
fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn inert(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for character in text.chars() {
        match is_active(character) {
            true => inert.extend(character.escape_default()),
            false => inert.push(character),
        }
    }
    inert
}

/// Data. A reader that has seen enough, as `head` has, is no error.
pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// JSON itself demands an escape only for what is below a space.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let mut json = String::new();
    for character in serde_json::to_string_pretty(value)?.chars() {
        match is_active(character) && character != '\n' {
            true => json += &format!("\\u{:04x}", u32::from(character)),
            false => json.push(character),
        }
    }
    print(&(json + "\n"))
}

/// One line of progress.
pub fn note(text: &str) {
    let _nowhere_to_say_so = writeln!(std::io::stderr(), "{}", inert(text));
}

pub fn complain(error: &str) {
    note(&format!("machinepool: {error}"));
}

/// "1 pool", "2 pools".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// An unknown or unset value shows as a dash, and never as zero.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}
