//! Downloads the release of a dependency that an install would pick. Only what a manifest declares
//! is asked for, so an import alone never names a package to a registry.

use std::io;

use super::{Absent, Import, Located, Package};
use crate::gap::{Gap, Weight};
use crate::load::manifest::{Dependency, Ecosystem, Manifest};
use crate::load::supply::KNOWLEDGE;
use crate::load::{Release, Target, View, paths, remote};

/// A package as a manifest asks for it.
pub struct Request {
    ecosystem: Ecosystem,
    pub name: String,
    pub range: String,
    import: String,
    /// The folder of that manifest.
    pub holder: String,
}

pub fn declared(view: &View, import: &Import) -> Option<Request> {
    let ecosystem = import.ecosystem;
    let mut manifests =
        Vec::from_iter(view.manifests_above(view.folder_of(import.file), ecosystem));
    if ecosystem == Ecosystem::Go {
        // The main module's list decides every version, those of its dependencies' imports too.
        let dependencies = &view.target.dependencies;
        let route = dependencies.route_to(&view.sources[import.file].path);
        manifests.splice(
            0..0,
            route.into_iter().flat_map(|it| view.manifests_in(&it.holder, ecosystem)),
        );
    }
    manifests.iter().find_map(|manifest| {
        let Dependency { name, requirement, .. } = provider(manifest, import)?.without_alias();
        let folder = view.folder_of(manifest.file);
        let holder = if folder.ends_with(".dist-info") { paths::folder(folder) } else { folder };
        let (import, holder) = (import.top().to_owned(), holder.to_owned());
        Some(Request { ecosystem, name, range: requirement, import, holder })
    })
}

fn provider<'m>(manifest: &'m Manifest, import: &Import) -> Option<&'m Dependency> {
    let starts = |separator| {
        let ends = import.specifier.rmatch_indices(separator).map(|(end, _)| end);
        [import.specifier.len()].into_iter().chain(ends).map(|end| &import.specifier[..end])
    };
    let named = |name: &str| manifest.dependency(name).filter(|it| !it.dev);
    match import.ecosystem {
        Ecosystem::Npm => named(import.top()),
        Ecosystem::Go => starts('/').find_map(named),
        Ecosystem::PyPI => starts('.').find_map(named).or_else(|| {
            let top = Ecosystem::PyPI.normalise(import.top());
            let provides = |it: &&Dependency| match KNOWLEDGE.modules.get(&it.name) {
                Some(module) => module == import.top(),
                None => {
                    let name = format!("-{}-", it.name);
                    name.contains(&format!("-{top}-")) || name == format!("-py{top}-")
                }
            };
            let all = manifest.dependencies.iter().filter(|it| !it.dev);
            all.filter(provides).min_by_key(|it| it.name.len())
        }),
    }
}

/// They are downloaded side by side, and added in order.
pub fn all(target: &mut Target, requests: Vec<Request>) -> Vec<Result<Located, Absent>> {
    let known = &target.dependencies.packages;
    let wanted = Vec::from_iter(requests.iter().map(|it| (it.ecosystem, &*it.name, &*it.range)));
    let resolved = &remote::resolve_at_once(&wanted);
    let download = |request: &Request| {
        let release = match resolved.iter().find(|it| it.name == request.name) {
            Some(release) => release.clone(),
            None => remote::resolve(request.ecosystem, &request.name, &request.range)?,
        };
        let is_there = known.iter().any(|it| is_download_of(it, &release));
        let files = (!is_there).then(|| remote::fetch_dependency(&release)).transpose()?;
        Ok((release, files))
    };
    let downloads: Vec<io::Result<_>> = std::thread::scope(|scope| {
        let start = |request| {
            let thread = std::thread::Builder::new().stack_size(64 << 20);
            thread.spawn_scoped(scope, move || download(request))
        };
        let started = Vec::from_iter(requests.iter().map(start));
        let failed = |_| Err(io::Error::other("the download broke off"));
        started.into_iter().map(|thread| thread?.join().unwrap_or_else(failed)).collect()
    });
    let locate = |(request, download): (Request, io::Result<_>)| {
        let Request { name, import, holder, .. } = request;
        match download.and_then(|(release, files)| add(target, release, files)) {
            Ok(package) => Ok(Located { import, holder, package }),
            Err(error) => Err(Absent { name, failure: Some(error.to_string()) }),
        }
    };
    requests.into_iter().zip(downloads).map(locate).collect()
}

fn folder_of(release: &Release) -> String {
    format!("{}:{}", release.ecosystem.name().to_ascii_lowercase(), release.name)
}

fn is_download_of(package: &Package, release: &Release) -> bool {
    package.path.starts_with(&folder_of(release))
        && package.name == release.name
        && package.version.as_ref() == Some(&release.version)
}

fn add(target: &mut Target, release: Release, files: Option<Target>) -> io::Result<Package> {
    let known = target.dependencies.packages.iter().find(|it| is_download_of(it, &release));
    let path = match (known, files) {
        (Some(known), _) => known.path.clone(),
        (None, files) => {
            // A path without the version stays the same from one release to the next.
            let plain = folder_of(&release);
            let is_taken = target.is_mounted(&plain);
            let path = if is_taken { format!("{plain}@{}", release.version) } else { plain };
            let Target { tree, gaps, .. } = files.unwrap_or_default();
            target.mount(&path, tree.ok_or_else(|| io::Error::other("it holds no files"))?)?;
            let moved = |gap: Gap| Gap { path: paths::child(&path, &gap.path), ..gap };
            let open = gaps.into_iter().filter(|gap| gap.weight == Weight::Open);
            target.download_gaps.extend(open.map(moved));
            path
        }
    };
    let Release { ecosystem, name, version } = release;
    Ok(Package { ecosystem, name, version: Some(version), base: path.clone(), path, bytes_read: 0 })
}
