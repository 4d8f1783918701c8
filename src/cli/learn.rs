//! `wavepong learn`: the guided course.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::explore::ScreenArgs;
use crate::session::lessons::Course;
use crate::tui::{App, Explorer, Picker};

const EXAMPLES: &str = "\
Examples:
  wavepong learn                      the list of lessons
  wavepong learn 6                    two clusters and cond_barrier
  wavepong learn --course my-lessons  a folder of your own lessons";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The lesson to start with, from 1
    lesson: Option<usize>,
    /// A lesson's .toml file, or a folder of them, instead of the built-in course
    #[arg(long, value_name = "PATH")]
    course: Option<PathBuf>,
    #[command(flatten)]
    screen: ScreenArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let course = args.course.as_deref().map_or_else(Course::built_in, Course::load)?;
    let count = course.lessons.len();
    args.screen.show(|workers| {
        let mut app = App::new(Picker::of_lessons(course.clone()).into(), workers.clone());
        if let Some(number) = args.lesson {
            ensure!((1..=count).contains(&number), "there is no lesson {number}; they run from 1 to {count}");
            app.push(Explorer::teaching(course, number - 1, &workers)?.into());
        }
        Ok(app)
    })
}
