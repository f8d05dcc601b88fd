//! An npm registry and a Python index on the loopback interface, for the real npm and pip.

use std::ops::Deref;

use assert_cmd::Command;
use base64::Engine;
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};

use crate::project::Project;
use crate::service::Service;
use crate::targets::{tarball, zip};

/// A scratch folder, of which the registry serves `served`.
pub struct Registry {
    project: Project,
    service: Service,
}

impl Deref for Registry {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

/// The file that answers a request for this path.
pub fn served(path: &str) -> String {
    format!("served/{}", path.trim_matches('/').replace("%2f", "/").replace('/', "+"))
}

impl Registry {
    pub fn start() -> Self {
        let project = Project::new();
        let root = project.path().to_owned();
        let service = Service::with_header("Content-Type: text/html", move |path, _| {
            std::fs::read(root.join(served(path))).map_or((404, Vec::new()), |it| (200, it))
        });
        Self { project, service }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.service.url)
    }

    /// How many requests had a path that starts so.
    pub fn requests(&self, start: &str) -> usize {
        self.service.received(&format!("/{start}")).len()
    }

    /// Makes this the only registry that a command's npm and pip know.
    pub fn serve<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        for (name, _) in std::env::vars_os() {
            let lower = name.to_string_lossy().to_lowercase();
            if ["npm_config_", "pip_", "uv_"].iter().any(|it| lower.starts_with(it))
                || lower.ends_with("_proxy")
            {
                command.env_remove(name);
            }
        }
        command
            .env("MCP_REVIEW_CACHE", self.path().join(".cache"))
            .env("npm_config_registry", self.url("npm/"))
            .env("npm_config_cache", self.path().join(".npm"))
            .env("npm_config_userconfig", self.path().join("user-npmrc"))
            .env("npm_config_globalconfig", self.path().join("global-npmrc"))
            .env("npm_config_fetch_retries", "0")
            .env("PIP_INDEX_URL", self.url("simple"))
            .env("PIP_CONFIG_FILE", "/dev/null")
            .env("PIP_NO_CACHE_DIR", "1")
            .env("PIP_RETRIES", "0")
    }

    /// A review whose look-ups go to `service`.
    pub fn review(&self, service: &Service, line: &str) -> Command {
        let mut command = service.review(self, line);
        self.serve(&mut command);
        command
    }

    /// Makes it the latest version. `record` is what the registry says of it, beside its hash.
    pub fn publish(&self, spec: &str, mut record: Value, files: &[(&str, &str)]) {
        let (name, version) = spec.rsplit_once('@').expect("a version");
        let file = tarball(files);
        let hash = Sha512::digest(&file);
        let path = format!("files/{}.tgz", hex::encode(&hash[..8]));
        let hash = base64::engine::general_purpose::STANDARD.encode(hash);
        record["dist"] = json!({"tarball": self.url(&path), "integrity": format!("sha512-{hash}")});
        (record["name"], record["version"]) = (json!(name), json!(version));
        self.write(&served(&path), file);
        self.amend(name, |package| {
            package["dist-tags"]["latest"] = json!(version);
            package["versions"][version] = record;
        });
    }

    /// Changes what the registry says of an npm package as a whole.
    pub fn amend(&self, name: &str, change: impl FnOnce(&mut Value)) {
        let page = served(&format!("npm/{name}"));
        let known = std::fs::read(self.path().join(&page)).unwrap_or_default();
        let mut package = serde_json::from_slice(&known).unwrap_or(json!({"name": name}));
        change(&mut package);
        self.write(&page, package.to_string());
    }

    /// Adds a file to a project's page on an index, such as `simple/notes`.
    pub fn upload(&self, page: &str, name: &str, file: &[u8]) {
        let (page, path) = (served(page), format!("files/{name}"));
        let known = std::fs::read_to_string(self.path().join(&page));
        let link = format!("{}#sha256={}", self.url(&path), hex::encode(Sha256::digest(file)));
        let known = known.unwrap_or("<!DOCTYPE html>".into());
        self.write(&page, format!("{known}\n<a href=\"{link}\">{name}</a>"));
        self.write(&served(&path), file);
    }

    /// `index` is `simple` for the usual one, and `metadata` any further lines of that file.
    pub fn upload_wheel(&self, index: &str, spec: &str, metadata: &str, files: &[(&str, &str)]) {
        let (name, version) = spec.split_once("==").expect("a version");
        let stem = format!("{}-{version}", name.replace('-', "_"));
        let metadata =
            format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}");
        let own = [("METADATA", &*metadata), ("WHEEL", "Wheel-Version: 1.0\n")];
        let own = own.map(|(file, text)| (format!("{stem}.dist-info/{file}"), text));
        let files = files.iter().map(|(path, text)| (path.to_string(), *text));
        let wheel = zip(&Vec::from_iter(files.chain(own)));
        self.upload(&format!("{index}/{name}"), &format!("{stem}-py3-none-any.whl"), &wheel);
    }
}
