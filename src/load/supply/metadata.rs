//! Asks deps.dev, GitHub and the registries how a project is doing. What could not be had stays `None`.

use chrono::{DateTime, NaiveDate, Utc};
use serde_json::Value;

use super::http::{Client, Failure, segment};
use super::public::Public;
use super::{GITHUB_URL, Services, projects};
use crate::load::manifest::{Ecosystem, items};
use crate::load::{Release, View};

#[derive(Debug, Default)]
pub struct Health {
    /// The day of the look-up.
    pub today: Option<NaiveDate>,
    /// The first release, or else the repository's creation.
    pub created: Option<NaiveDate>,
    /// The last release or push.
    pub active: Option<NaiveDate>,
    /// Why it should no longer be used: deprecated, archived or quarantined.
    pub retired: Option<String>,
    pub maintainers: Option<usize>,
    /// Whether the release has a build attestation that was verified.
    pub provenance: Option<bool>,
    /// The repository, as `owner/name`, and its stars.
    pub stars: Option<(String, u64)>,
    /// In the last week.
    pub downloads: Option<u64>,
    /// Why a service gave nothing.
    pub obstacle: Option<String>,
}

/// `release` is the target's, if it is public.
pub fn health(
    services: &Services,
    public: &Public,
    view: &View,
    release: Option<&Release>,
) -> Health {
    let client = &Client::new(services.brief_timeout());
    let (today, maintainers) = (Some(Utc::now().date_naive()), view.target.served.maintainers);
    let mut health = Health { today, maintainers, ..Health::default() };
    let mut repository = view.target.repository.clone();
    if let Some(release) = release {
        repository = health.add_release(client, services, release);
        match release.ecosystem {
            Ecosystem::Npm => {
                health.downloads = npm_downloads(client, services, public, &release.name)
            }
            Ecosystem::PyPI => health.maintainers = pypi_maintainers(client, public, &release.name),
            Ecosystem::Go => {}
        }
    }
    let claimed = || projects(view).iter().find_map(|manifest| manifest.repository.clone());
    if let Some(name) = repository.or_else(claimed).as_deref().and_then(github_name) {
        // The token goes to GitHub alone, not to whatever address was configured.
        let token = std::env::var("GITHUB_TOKEN")
            .ok()
            .filter(|it| !it.is_empty() && services.github == GITHUB_URL);
        let url = format!("{}/repos/{name}", services.github);
        match client.get(&url, token.as_deref()) {
            Ok(reply) => health.add_repository(name, &reply),
            Err(failure @ Failure::RateLimit(_)) if token.is_none() => {
                health.obstacle = Some(format!("GitHub {failure}; GITHUB_TOKEN raises the limit"));
            }
            Err(failure) => health.obstacle = Some(format!("GitHub {failure}")),
        }
    }
    health
}

/// npm serves its counts from the `api` host beside its registry's.
fn npm_downloads(client: &Client, services: &Services, public: &Public, name: &str) -> Option<u64> {
    let beside = || {
        let domain = public.address(Ecosystem::Npm)?.strip_prefix("https://registry.")?;
        Some(format!("https://api.{domain}"))
    };
    let base = services.downloads.clone().or_else(beside)?;
    client.get(&format!("{base}/downloads/point/last-week/{name}"), None).ok()?["downloads"]
        .as_u64()
}

/// The members of an organisation are not listed, so a project of one has no count.
fn pypi_maintainers(client: &Client, public: &Public, name: &str) -> Option<usize> {
    let base = public.address(Ecosystem::PyPI)?.strip_suffix("/simple")?;
    let project = client.get(&format!("{base}/pypi/{}/json", segment(name)), None).ok()?;
    let count = items(&project["ownership"]["roles"]).len();
    (count > 0 && project["ownership"]["organization"].is_null()).then_some(count)
}

/// The registry that serves the official SDK.
pub fn public_registry(
    client: &Client,
    services: &Services,
    ecosystem: Ecosystem,
) -> Option<String> {
    let name = if ecosystem == Ecosystem::Npm { "@modelcontextprotocol/sdk" } else { "mcp" };
    let sdk = Release { ecosystem, name: name.into(), version: "1.0.0".into() };
    client.get(&version_url(services, &sdk), None).ok()?["registries"][0].as_str().map(String::from)
}

impl Health {
    /// Returns the repository that an attestation shows the release to be built from.
    fn add_release(
        &mut self,
        client: &Client,
        services: &Services,
        release: &Release,
    ) -> Option<String> {
        let package = client.get(&package_url(services, release), None);
        let package =
            package.map_err(|why| self.obstacle = Some(format!("deps.dev {why}"))).ok()?;
        let dates = || list(&package["versions"]).filter_map(|it| date(&it["publishedAt"]));
        (self.created, self.active) = (dates().min(), dates().max());
        let version = client.get(&version_url(services, release), None).ok()?;
        version.get("versionKey")?;
        let status = version["projectStatus"]["status"].as_str().unwrap_or_default();
        if version["isDeprecated"] == true {
            self.retired =
                Some(match version["deprecatedReason"].as_str().filter(|it| !it.is_empty()) {
                    Some(reason) => format!(
                        "the release is deprecated: {}",
                        &reason[..reason.floor_char_boundary(200)]
                    ),
                    None => "the release is deprecated".to_owned(),
                });
        } else if matches!(status, "archived" | "deprecated" | "quarantined") {
            self.retired = Some(format!("the project is {status}"));
        }
        let mut attestations =
            list(&version["attestations"]).chain(list(&version["slsaProvenances"]));
        let verified = attestations.find(|it| it["verified"] == true);
        self.provenance = Some(verified.is_some());
        verified?["sourceRepository"].as_str().map(str::to_owned)
    }

    fn add_repository(&mut self, name: String, reply: &Value) {
        self.created = self.created.or(date(&reply["created_at"]));
        self.active = self.active.max(date(&reply["pushed_at"]));
        if reply["archived"] == true && self.retired.is_none() {
            self.retired = Some(format!("the repository {name} is archived"));
        }
        self.stars = reply["stargazers_count"].as_u64().map(|stars| (name, stars));
    }
}

/// What a fresh install of the release would bring in. `None` unless the whole graph is known.
pub fn resolved_dependencies(
    client: &Client,
    services: &Services,
    release: &Release,
) -> Option<Vec<Release>> {
    let url = format!("{}:dependencies", version_url(services, release));
    let graph = client.insist(|| client.get(&url, None)).ok()?;
    let nodes = graph["nodes"].as_array().filter(|nodes| nodes.len() > 1)?;
    if graph["error"].as_str().is_some_and(|it| !it.is_empty())
        || nodes.iter().any(|it| list(&it["errors"]).count() > 0)
    {
        return None;
    }
    let resolved = |node: &Value| {
        // A bundled package is named by the chain that holds it.
        let name = node["versionKey"]["name"].as_str()?.rsplit('>').next()?;
        let version = node["versionKey"]["version"].as_str()?.to_owned();
        Some(Release {
            ecosystem: release.ecosystem,
            name: release.ecosystem.normalise(name),
            version,
        })
    };
    nodes[1..].iter().map(resolved).collect()
}

fn package_url(services: &Services, release: &Release) -> String {
    let (base, system) = (&services.deps_dev, release.ecosystem.name().to_uppercase());
    format!("{base}/v3/systems/{system}/packages/{}", segment(&release.name))
}

fn version_url(services: &Services, release: &Release) -> String {
    format!("{}/versions/{}", package_url(services, release), segment(&release.version))
}

/// `owner/name`, from any way of writing a GitHub repository's address.
fn github_name(url: &str) -> Option<String> {
    let address = url.split_once("://").map_or(url, |(_, rest)| rest);
    let address = address.trim_start_matches("git@").trim_start_matches("www.");
    let path =
        ["github.com/", "github.com:", "github:"].iter().find_map(|it| address.strip_prefix(it))?;
    let mut parts = path
        .split(['/', '#'])
        .filter(|it| !it.is_empty())
        .map(|it| segment(it.trim_end_matches(".git")));
    Some(format!("{}/{}", parts.next()?, parts.next()?))
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    items(value).iter()
}

fn date(value: &Value) -> Option<NaiveDate> {
    Some(DateTime::parse_from_rfc3339(value.as_str()?).ok()?.date_naive())
}
