//! The flags that decide what is asked of whom, and the command that downloads OSV's database.

use std::path::PathBuf;

use clap::Args;

use crate::error::Error;
use crate::load::manifest::Ecosystem;
use crate::load::supply::{self, Lookups, Services};

use crate::review::{defuse, scrubbed};

const NETWORK: &str = "Network";

#[derive(Debug, Args)]
pub struct LookupArgs {
    /// Make no network request
    #[arg(long, help_heading = NETWORK)]
    pub offline: bool,

    /// Download the target if need be, but ask OSV and the metadata services nothing
    #[arg(long, help_heading = NETWORK)]
    no_lookups: bool,

    /// Check dependencies against a downloaded copy of OSV's database; works with --offline
    #[arg(long, value_name = "DIR", help_heading = NETWORK)]
    osv_db: Option<PathBuf>,

    /// The address of the OSV API
    #[arg(long, value_name = "URL", default_value = supply::OSV_URL, value_parser = url, help_heading = NETWORK, hide_short_help = true)]
    osv_url: String,

    /// The address of the deps.dev API
    #[arg(long, value_name = "URL", default_value = supply::DEPS_DEV_URL, value_parser = url, help_heading = NETWORK, hide_short_help = true)]
    deps_dev_url: String,

    /// The address of the GitHub API
    #[arg(long, value_name = "URL", default_value = supply::GITHUB_URL, value_parser = url, help_heading = NETWORK, hide_short_help = true)]
    github_url: String,
}

impl LookupArgs {
    pub fn lookups(&self) -> Result<Lookups, Error> {
        if let Some(folder) = &self.osv_db {
            folder.read_dir().map_err(|error| Error::Read(folder.clone(), error))?;
        }
        let services = (!self.offline && !self.no_lookups).then(|| Services {
            osv: self.osv_url.clone(),
            deps_dev: self.deps_dev_url.clone(),
            github: self.github_url.clone(),
        });
        Ok(Lookups { services, database: self.osv_db.clone() })
    }
}

fn url(text: &str) -> Result<String, &'static str> {
    let is_web = text.starts_with("https://") || text.starts_with("http://");
    is_web
        .then(|| text.trim_end_matches('/').to_owned())
        .ok_or("it must start with https:// or http://")
}

#[derive(Debug, Args)]
pub struct DownloadArgs {
    /// Where to keep it; pass the same folder to --osv-db
    folder: PathBuf,

    /// Only this ecosystem; may be repeated [default: all three]
    #[arg(long, ignore_case = true, value_parser = Ecosystem::ALL.map(Ecosystem::name))]
    ecosystem: Vec<String>,

    /// The address of the database
    #[arg(long, value_name = "URL", default_value = supply::DATABASE_URL, value_parser = url)]
    from: String,
}

/// Returns a line for each file.
pub fn download(args: &DownloadArgs) -> Result<String, Error> {
    let is_wanted = |ecosystem: &Ecosystem| {
        args.ecosystem.is_empty()
            || args.ecosystem.iter().any(|it| it.eq_ignore_ascii_case(ecosystem.name()))
    };
    let download = |ecosystem: Ecosystem| {
        super::console::say(&format!("Downloading the {} advisories", ecosystem.name()));
        let downloaded = supply::download_database(&args.from, &args.folder, ecosystem);
        let (path, records) =
            downloaded.map_err(|error| Error::Download(ecosystem.name(), error))?;
        Ok(defuse(&scrubbed(&format!("{}: {records} records\n", path.display()))))
    };
    Ecosystem::ALL.into_iter().filter(is_wanted).map(download).collect()
}
