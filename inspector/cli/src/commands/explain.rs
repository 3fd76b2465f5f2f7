//! `rookscope explain`: why the program died or hangs.

use crate::outcome::{Result, Status};
use crate::output::{Output, Style};
use crate::progress_bar::with_progress;
use crate::target::TargetArguments;
use rookscope_session::explain::{Cause, Explanation};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    /// Write JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let session = arguments.target.open()?;
    let explanation = with_progress(|progress| session.explain(progress))?;
    if arguments.json {
        out.json(&explanation)?;
    } else {
        write_opening(&explanation, out)?;
        for line in explanation.long_message().into_iter().flat_map(str::lines) {
            out.line(format_args!("  {line}"))?;
        }
        for sentence in &explanation.finding.evidence {
            out.line(format_args!("  {sentence}"))?;
        }
        if explanation.finding.cause != Cause::None {
            out.styled_line(Style::Faint, format_args!("  Signature: {}", explanation.signature))?;
        }
    }
    out.flush()?;
    Ok(Status::Fine)
}

/// Writes the cause, the place and its source. The overview opens with them too.
pub(crate) fn write_opening(explanation: &Explanation, out: &mut Output) -> Result<()> {
    out.styled_line(Style::Heading, explanation.headline())?;
    if let Some(location) = explanation.location() {
        out.line(format_args!("  {location}"))?;
    }
    for (text, line) in explanation.source.iter().flat_map(|source| source.numbered()) {
        let style = if line.is_current { Style::Plain } else { Style::Faint };
        out.styled_line(style, format_args!("  {text}"))?;
    }
    Ok(())
}
