//! `rookscope man`: one page, with a section for each command.

use crate::outcome::{Result, Status};
use crate::output::Output;
use clap::CommandFactory;
use clap_mangen::Man;
use std::io::Write;

pub(crate) fn run(out: &mut Output) -> Result {
    let mut root = super::Arguments::command().disable_help_subcommand(true);
    root.build();
    let (page, out) = (Man::new(root.clone()), out.raw());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    for command in root.get_subcommands() {
        let (part, mut text) = (Man::new(command.clone()), Vec::new());
        part.render_synopsis_section(&mut text)?;
        part.render_description_section(&mut text)?;
        part.render_options_section(&mut text)?;
        writeln!(out, ".SH \"ROOKSCOPE {}\"", command.get_name().to_uppercase())?;
        out.write_all(String::from_utf8_lossy(&text).replace("\n.SH ", "\n.SS ").as_bytes())?;
    }
    writeln!(out, ".SH \"EXIT STATUS\"\n{}", root.get_after_help().cloned().unwrap_or_default())?;
    Ok(Status::Fine)
}
