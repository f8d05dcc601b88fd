//! A web service on the loopback interface, which stands in for OSV, deps.dev and GitHub.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use assert_cmd::Command;
use serde_json::Value;

use crate::common::mcp_review;
use crate::project::{Project, Run};

pub struct Service {
    pub url: String,
    requests: Arc<Mutex<Vec<(String, Value)>>>,
}

type Reply = (u16, Vec<u8>);

pub fn ok(body: Value) -> Reply {
    (200, body.to_string().into_bytes())
}

impl Service {
    /// `answer` gets the path and the body of each request.
    pub fn start(answer: impl Fn(&str, &Value) -> Reply + Send + 'static) -> Self {
        Self::with_header("Server: test", answer)
    }

    /// Every reply has this header.
    pub fn with_header(
        header: &'static str,
        answer: impl Fn(&str, &Value) -> Reply + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some((path, body)) = read_request(&stream) else { continue };
                let (status, reply) = answer(&path, &body);
                log.lock().expect("the log").push((path, body));
                let head = format!(
                    "HTTP/1.1 {status} X\r\n{header}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                    reply.len()
                );
                let _ = stream.write_all(&[head.as_bytes(), &reply].concat());
            }
        });
        Self { url, requests }
    }

    /// The bodies of the requests whose path starts with `start`.
    pub fn received(&self, start: &str) -> Vec<Value> {
        let requests = self.requests.lock().expect("the log");
        requests.iter().filter(|(path, _)| path.starts_with(start)).map(|it| it.1.clone()).collect()
    }

    /// The binary, with no proxy between it and this service.
    pub fn command(&self, project: &Project, line: &str) -> Command {
        let mut command = mcp_review();
        for name in ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY"] {
            command.env_remove(name).env_remove(name.to_lowercase());
        }
        command.env("MCP_REVIEW_CACHE", project.path().join(".cache"));
        command.env("npm_config_userconfig", project.path().join("user-npmrc"));
        command.current_dir(project.path()).args(line.split(' '));
        command
    }

    /// A review in which every look-up comes here.
    pub fn review(&self, project: &Project, line: &str) -> Command {
        let mut command = self.command(project, line);
        for flag in ["--osv-url", "--deps-dev-url", "--github-url", "--downloads-url"] {
            command.args([flag, &self.url]);
        }
        // The pauses between attempts are a share of it.
        if !line.contains("--lookup-timeout") {
            command.args(["--lookup-timeout", "8"]);
        }
        command.args(["--format", "json"]);
        command
    }
}

pub fn report(command: &mut Command) -> Value {
    let run = Run::of(command);
    serde_json::from_str(&run.stdout).expect(&run.stderr)
}

fn read_request(stream: &TcpStream) -> Option<(String, Value)> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> =
        (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let length =
        head.iter().find_map(|it| it.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    Some((
        head.first()?.split(' ').nth(1)?.to_owned(),
        serde_json::from_slice(&body).unwrap_or_default(),
    ))
}
