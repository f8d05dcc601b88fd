//! The flags that decide what is asked of whom, and the command that downloads OSV's database.

use std::path::PathBuf;
use std::time::Duration;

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

    /// Download the target and its dependencies if need be, but ask OSV and the metadata services nothing
    #[arg(long, help_heading = NETWORK)]
    no_lookups: bool,

    /// Check dependencies against a downloaded copy of OSV's database; works with --offline
    #[arg(long, value_name = "DIR", help_heading = NETWORK)]
    osv_db: Option<PathBuf>,

    /// A registry that holds only public packages, such as a mirror, so that their names may go to OSV; may be repeated
    #[arg(long, value_name = "URL", value_parser = url, help_heading = NETWORK, hide_short_help = true)]
    public_registry: Vec<String>,

    /// How long one request may take; OSV allows itself 35 seconds for a batch
    #[arg(long, value_name = "SECONDS", default_value = "45", value_parser = seconds, help_heading = NETWORK, hide_short_help = true)]
    lookup_timeout: Duration,

    /// The address of the OSV API
    #[arg(long, value_name = "URL", default_value = supply::OSV_URL, value_parser = url, help_heading = NETWORK, hide_short_help = true)]
    osv_url: String,

    /// The address of the deps.dev API
    #[arg(long, value_name = "URL", default_value = supply::DEPS_DEV_URL, value_parser = url, help_heading = NETWORK, hide_short_help = true)]
    deps_dev_url: String,

    /// The address of the GitHub API
    #[arg(long, value_name = "URL", default_value = supply::GITHUB_URL, value_parser = url, help_heading = NETWORK, hide_short_help = true)]
    github_url: String,

    /// The address of the API for npm's download counts [default: npm's own]
    #[arg(long, value_name = "URL", value_parser = url, help_heading = NETWORK, hide_short_help = true)]
    downloads_url: Option<String>,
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
            downloads: self.downloads_url.clone(),
            timeout: self.lookup_timeout,
        });
        Ok(Lookups {
            services,
            database: self.osv_db.clone(),
            mirrors: self.public_registry.clone(),
        })
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|it| (0.001..=3600.0).contains(it));
    seconds.map(Duration::from_secs_f64).ok_or("it must be a number above 0, and at most 3600")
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
