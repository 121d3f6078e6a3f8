//! Runs programs on the reference and on each device, and reports those that differ.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::generate::{self, Selection};
use crate::kernel::Kernel;
use crate::shrink::shrink;
use crate::tree::Node;
use crate::verdict::{Failure, Stage, inputs_of, judge};
use crate::worker::{Target, Workers};

/// Programs in one build, which share the cost of starting the compiler.
const BATCH: usize = 25;

#[derive(clap::Args)]
pub(crate) struct Setup {
    /// Values for FERRULE_DEVICES, each of which is compared with the reference
    #[arg(long, value_delimiter = ',', default_value = "sim:tgl,sim:dg2")]
    devices: Vec<String>,
    /// More build options for the devices, but not for the reference
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    options: String,
    /// Where failing programs are saved [default: differential-results, beside this program]
    #[arg(long, value_name = "FOLDER")]
    results: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Shrinking {
    /// Shrink this many failing programs, and only save the rest
    #[arg(long = "shrink", value_name = "COUNT", default_value_t = 5)]
    programs: usize,
    /// Stop shrinking a program after this long
    #[arg(long = "shrink-time", value_name = "SECONDS", default_value_t = 120)]
    seconds: u64,
}

pub(crate) struct Campaign {
    devices: Vec<String>,
    results: PathBuf,
    workers: Workers,
}

impl Campaign {
    pub(crate) fn new(setup: Setup) -> Result<Self> {
        let home = env::current_exe()?.with_file_name("differential-results");
        let results = setup.results.unwrap_or(home.clone());
        for folder in [&home, &results] {
            fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
        }
        Ok(Self { workers: Workers::new(&home, &setup.options)?, devices: setup.devices, results })
    }

    /// For each device, how each kernel fails. The reference runs once for all.
    fn test(&self, devices: &[String], kernels: &[&Kernel]) -> Result<Vec<Vec<Option<Failure>>>> {
        let expected = self.workers.run(Target::Host, kernels)?;
        let on_device = |device: &String| {
            let got = self.workers.run(Target::Device(device), kernels)?;
            Ok((0..kernels.len()).map(|n| judge(kernels[n], &expected[n], &got[n])).collect())
        };
        devices.iter().map(on_device).collect()
    }

    /// Returns whether all programs pass.
    pub(crate) fn run(
        &self,
        seeds: Range<u64>,
        selection: &Selection,
        shrinking: &Shrinking,
    ) -> Result<bool> {
        let mut by_options: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for seed in seeds.clone() {
            let kernel = Kernel::parse(&generate::program(seed, selection).source())?;
            by_options.entry(kernel.options.clone()).or_default().push((seed, kernel));
        }
        let progress = indicatif::ProgressBar::new(seeds.end - seeds.start);
        let mut failed = 0;
        for batch in by_options.values().flat_map(|programs| programs.chunks(BATCH)) {
            let verdicts =
                self.test(&self.devices, &Vec::from_iter(batch.iter().map(|(_, kernel)| kernel)))?;
            for (index, (seed, kernel)) in batch.iter().enumerate() {
                let failures = self.devices.iter().zip(&verdicts);
                let failures: Vec<_> = failures
                    .filter_map(|(device, all)| Some((device, all[index].as_ref()?)))
                    .collect();
                let Some(&(device, failure)) = failures.first() else { continue };
                failed += 1;
                progress.suspend(|| {
                    for (device, failure) in &failures {
                        println!("seed {seed} on {device}: {failure}");
                    }
                    self.save(&format!("{seed}.cl"), kernel, device, failure)?;
                    if failed <= shrinking.programs && failure.stage != Stage::Reference {
                        let program = generate::program(*seed, selection);
                        self.shrink(*seed, program, device, failure, shrinking)?;
                    }
                    anyhow::Ok(())
                })?;
            }
            progress.inc(batch.len() as u64);
        }
        progress.finish_and_clear();
        println!("{} programs on {}: {failed} failed", seeds.count(), self.devices.join(" and "));
        if failed > 0 {
            println!("They are in {}", self.results.display());
        }
        Ok(failed == 0)
    }

    fn shrink(
        &self,
        seed: u64,
        program: Node,
        device: &String,
        failure: &Failure,
        shrinking: &Shrinking,
    ) -> Result<()> {
        let test =
            |kernels: &[&Kernel]| Ok(self.test(std::slice::from_ref(device), kernels)?.remove(0));
        let (program, failure) =
            shrink(program, failure.clone(), Duration::from_secs(shrinking.seconds), test)?;
        let kernel = Kernel::parse(&program.source())?;
        println!("{}", self.save(&format!("{seed}-shrunk.cl"), &kernel, device, &failure)?);
        Ok(())
    }

    /// Writes a program with its failure in a comment, and returns the text.
    fn save(&self, name: &str, kernel: &Kernel, device: &str, failure: &Failure) -> Result<String> {
        let mut notes: Vec<_> = format!("{device}: {failure}").lines().map(String::from).collect();
        if let Some((_, item)) = failure.place {
            notes.extend(inputs_of(kernel, item));
        }
        let text =
            notes.iter().fold(kernel.source.clone(), |text, note| text + "// " + note + "\n");
        fs::write(self.results.join(name), &text)?;
        Ok(text)
    }

    /// Runs saved programs, each in a build of its own. Returns whether all pass.
    pub(crate) fn replay(&self, files: &[PathBuf]) -> Result<bool> {
        let mut passed = true;
        for file in files {
            let kernel = read(file).with_context(|| file.display().to_string())?;
            for (device, verdicts) in self.devices.iter().zip(self.test(&self.devices, &[&kernel])?)
            {
                let verdict = verdicts[0].as_ref().map_or("right".into(), Failure::to_string);
                println!("{} on {device}: {verdict}", file.display());
                passed &= verdicts[0].is_none();
            }
        }
        Ok(passed)
    }
}

fn read(file: &Path) -> Result<Kernel> {
    Kernel::parse(&fs::read_to_string(file)?)
}
