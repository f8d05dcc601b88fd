//! Reviews one target under the gate's terms: a config, a baseline, a pin, and a revision to compare with.

use std::path::{Path, PathBuf};

use super::args::ReviewArgs;
use super::input;
use crate::config::{self, Config};
use crate::error::Error;
use crate::load::{self, Repository, Target};
use crate::options::{Options, Reach};
use crate::pipeline::review_target;
use crate::review::{self, Baseline, Pin, Review, Touched};
use crate::secrets;

struct Terms {
    options: Options,
    baseline: Option<Baseline>,
    pin: Option<Pin>,
}

/// The commit that a change starts from.
struct Base<'a> {
    repository: Repository,
    commit: String,
    name: &'a str,
}

pub fn review(path: &Path, args: &ReviewArgs) -> Result<(Review, Options), Error> {
    let baseline = args.baseline.as_ref().map(|it| input::parsed("baseline", it, Baseline::parse));
    let pin = args.pinned.as_ref().map(|path| input::parsed("pin", path, Pin::parse));
    let (baseline, pin) = (baseline.transpose()?, pin.transpose()?);
    let target = open(path, args)?;
    let mut options = input::gated_options(&args.common, &target)?;
    options.compares = pin.is_some() || args.since.is_some();
    let base = args.since.as_ref().map(|since| Base::of(path, &target, since, &mut options.notes));
    let base = base.transpose()?.flatten();
    let terms = Terms { options, baseline, pin };
    let mut review = terms.apply(path, target, base.as_ref(), args)?;
    if let Some((edits, unedited)) = base.as_ref().and_then(|base| terms.before(base, path, args)) {
        let target = open(path, args)?;
        let unedited = unedited.apply(path, target, base.as_ref(), args)?;
        review::edited_terms(&mut review, &edits, &unedited);
    }
    Ok((review, terms.options))
}

/// What git ignores and does not track, such as a `.env`, is no part of a change.
fn open(path: &Path, args: &ReviewArgs) -> Result<Target, Error> {
    let repository = args.since.as_ref().and_then(|_| Repository::open(path).ok());
    let uncommitted = repository.map(|it| it.ignored()).unwrap_or_default();
    // A pin covers every file that is there.
    if uncommitted.is_empty() || args.pinned.is_some() {
        let mut target = input::target(path, &args.common.analysis)?;
        target.uncommitted = uncommitted;
        return Ok(target);
    }
    load::open_without(path, uncommitted).map_err(|error| input::open_error(path, &error))
}

pub fn compare(old: Target, new: Target, options: &Options) -> Result<Review, Error> {
    let touched = Touched::between(&old.sources, &new.sources);
    // Either version may show what only the other gives away as a secret.
    let secrets = [&old, &new].into_iter().flat_map(|it| secrets::values_in(&it.sources)).collect();
    // A revision has no packages installed, so what only a folder has would all seem new.
    let dependencies = if old.on_disk == new.on_disk { options.dependencies } else { Reach::None };
    let options = &Options { compares: true, secrets, dependencies, ..options.clone() };
    let earlier = &options.for_earlier_version();
    let (old, new) = rayon::join(|| review_target(old, earlier), || review_target(new, options));
    let mut review = review::difference(&old?, new?, options);
    touched.locate(&mut review);
    Ok(review)
}

impl<'a> Base<'a> {
    /// `None` before the first commit, which has nothing to be compared with.
    fn of(
        path: &Path,
        target: &Target,
        name: &'a str,
        notes: &mut Vec<String>,
    ) -> Result<Option<Self>, Error> {
        let repository = input::repository(path)?;
        if name == "HEAD" && repository.resolve(name).is_none() {
            notes.push("There is no commit yet, so everything is new.".into());
            return Ok(None);
        }
        let revision = input::commit(&repository, name)?;
        let commit = repository.merge_base(&revision).unwrap_or_else(|| {
            notes.push(format!("This clone has no commit that {name} shares with HEAD, so {name} itself is compared, and what it has since fixed looks new. Fetch more history."));
            revision
        });
        Ok(Some(Self {
            repository: repository.before_move(&commit, &target.sources),
            commit,
            name,
        }))
    }

    /// A file's text as it was, if the change has edited it. `Some(None)` if the change adds it.
    fn edited(&self, file: &Path) -> Option<Option<String>> {
        let repository = Repository::open(&file.canonicalize().ok()?).ok()?;
        repository.resolve(&self.commit)?;
        let earlier = repository.file_at(&self.commit);
        (earlier != input::text(file).ok()).then_some(earlier)
    }
}

impl Terms {
    fn apply(
        &self,
        path: &Path,
        target: Target,
        base: Option<&Base>,
        args: &ReviewArgs,
    ) -> Result<Review, Error> {
        let mut review = match base {
            Some(base) => {
                let old = base.repository.target(&base.commit, base.name.into());
                let old = old.map_err(|error| input::git_error(path, &error))?;
                compare(old, target, &self.options)?
            }
            None => review_target(target, &self.options)?,
        };
        if let Some(baseline) = &self.baseline {
            baseline.mark(&mut review);
        }
        if let Some((pin, path)) = self.pin.as_ref().zip(args.pinned.as_ref()) {
            pin.check(&path.to_string_lossy(), &mut review);
        }
        review.settle(&self.options);
        Ok(review)
    }

    /// What the change does to the terms, and the terms without that. `None` if it leaves them alone.
    fn before(&self, base: &Base, path: &Path, args: &ReviewArgs) -> Option<(Vec<String>, Self)> {
        let analysis = &args.common.analysis;
        let own_config = analysis.trust_target.then(|| path.join(config::FILE_NAME));
        let mut edits = Vec::new();
        let mut earlier = |role: &str, file: Option<&PathBuf>| {
            let file = file?;
            let Some(text) = base.edited(file) else { return input::text(file).ok() };
            let verb = if text.is_some() { "edits" } else { "adds" };
            edits.push(format!("{verb} the {role} `{}`", file.display()));
            text
        };
        let config = earlier("config", analysis.config.as_ref().or(own_config.as_ref()));
        let baseline =
            earlier("baseline", args.baseline.as_ref()).and_then(|it| Baseline::parse(&it).ok());
        let pin = earlier("pin", args.pinned.as_ref()).and_then(|it| Pin::parse(&it).ok());
        if edits.is_empty() {
            return None;
        }
        let config = config.and_then(|it| Config::parse(&it).ok()).unwrap_or_default();
        let config = input::with_gate_flags(config, &args.common);
        let options = Options { config, skips_trials: true, ..self.options.clone() };
        Some((edits, Self { options, baseline, pin }))
    }
}
