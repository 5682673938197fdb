//! Which secrets an agent reads in order to reach its model.

use std::fs;
use std::path::PathBuf;

use diablo_base::pattern;
use serde_json::Value;

use super::agent_homes::{pi_folder, settings_of};
use super::token_files::places_of;
use crate::process::description::{Agent, Family};

const AWS: &str = "amazon-bedrock";
const VERTEX: &str = "google-vertex";

/// The start of a provider's name, as Pi spells it, and the starts of its variables' names.
const PROVIDERS: [(&str, &[&str]); 30] = [
    (AWS, &["AWS_"]),
    ("ant-ling", &["ANT_LING_"]),
    ("anthropic", &["ANTHROPIC_"]),
    ("azure", &["AZURE_OPENAI_"]),
    ("baseten", &["BASETEN_"]),
    ("cerebras", &["CEREBRAS_"]),
    ("cloudflare", &["CLOUDFLARE_API_KEY"]),
    ("deepseek", &["DEEPSEEK_"]),
    ("fireworks", &["FIREWORKS_"]),
    ("github-copilot", &["COPILOT_GITHUB_TOKEN"]),
    ("google", &["GEMINI_API_KEY", "GOOGLE_API_KEY"]),
    (VERTEX, &["GOOGLE_APPLICATION_", "GOOGLE_CLOUD_"]),
    ("groq", &["GROQ_"]),
    ("huggingface", &["HF_TOKEN"]),
    ("kimi", &["KIMI_"]),
    ("meta", &["META_API_KEY"]),
    ("minimax", &["MINIMAX_"]),
    ("mistral", &["MISTRAL_"]),
    ("moonshotai", &["MOONSHOT_"]),
    ("nvidia", &["NVIDIA_API_KEY"]),
    ("openai", &["OPENAI_API_KEY"]),
    ("opencode", &["OPENCODE_"]),
    ("openrouter", &["OPENROUTER_"]),
    ("qwen", &["QWEN_"]),
    ("radius", &["RADIUS_API_KEY"]),
    ("together", &["TOGETHER_"]),
    ("vercel-ai-gateway", &["AI_GATEWAY_"]),
    ("xai", &["XAI_"]),
    ("xiaomi", &["XIAOMI_"]),
    ("zai", &["ZAI_"]),
];

/// What one agent needs of the user's secrets.
#[derive(Default)]
pub(super) struct Needs {
    prefixes: Vec<&'static str>,
    /// The parts of its settings that can name a variable.
    settings: String,
    /// A cloud's login.
    pub files: Vec<PathBuf>,
}

impl Needs {
    pub fn of(agent: &Agent) -> Self {
        let settings = settings_of(agent.family).and_then(|path| fs::read_to_string(path).ok());
        let mut needs = Self {
            settings: settings.unwrap_or_default(),
            ..Self::default()
        };

        match agent.family {
            Family::Pi => needs.add_pi(agent.provider.as_deref()),
            Family::PiOverAcp => {
                let usual = pi_file("settings.json")["defaultProvider"].take();
                needs.add_pi(agent.provider.as_deref().or(usual.as_str()));
            }
            Family::Claude => {
                needs.prefixes.extend(["ANTHROPIC_", "CLAUDE_CODE_"]);
                needs.add_if_switched_on("CLAUDE_CODE_USE_BEDROCK", AWS);
                needs.add_if_switched_on("CLAUDE_CODE_USE_VERTEX", VERTEX);
            }
            Family::Codex => needs.prefixes.extend(["OPENAI_API_KEY", "CODEX_"]),
            Family::Gemini => {
                needs.add("google");
                needs.add_if_switched_on("GOOGLE_GENAI_USE_VERTEXAI", VERTEX);
                needs.add_if_switched_on("vertex-ai", VERTEX);
            }
            Family::Other => agent.provider.iter().for_each(|name| needs.add(name)),
        }
        needs
    }

    pub fn reads(&self, variable: &str) -> bool {
        let mut words = pattern!(r"[A-Za-z0-9_]+").find_iter(&self.settings);
        self.prefixes
            .iter()
            .any(|start| variable.starts_with(start))
            || words.any(|word| word.as_str() == variable)
    }

    fn add(&mut self, provider: &str) {
        let known = PROVIDERS
            .iter()
            .filter(|(name, _)| provider.starts_with(name));
        self.prefixes
            .extend(known.flat_map(|(_, prefixes)| *prefixes));
        match provider {
            AWS => self.files.extend(places_of(".aws")),
            VERTEX => self.files.extend(places_of(".config/gcloud")),
            _ => {}
        }
    }

    fn add_if_switched_on(&mut self, switch: &str, provider: &str) {
        let is_set =
            std::env::var(switch).is_ok_and(|value| !matches!(&*value, "" | "0" | "false"));
        if is_set || self.settings.contains(switch) {
            self.add(provider);
        }
    }

    /// With no provider, Pi is only listing its models, or takes whichever has a key.
    fn add_pi(&mut self, provider: Option<&str>) {
        for entries in [
            pi_file("models.json")["providers"].take(),
            pi_file("auth.json"),
        ] {
            self.settings += &provider.map_or(&entries, |name| &entries[name]).to_string();
        }
        match provider {
            Some(name) => self.add(name),
            None => self
                .prefixes
                .extend(PROVIDERS.iter().flat_map(|(_, all)| *all)),
        }
    }
}

/// Pi allows comments and trailing commas.
fn pi_file(name: &str) -> Value {
    let text = fs::read_to_string(pi_folder().join(name)).unwrap_or_default();
    let (collect, options) = Default::default();
    let parsed =
        jsonc_parser::parse_to_ast(text.trim_start_matches('\u{feff}'), &collect, &options);
    let parsed = parsed
        .ok()
        .and_then(|parsed| parsed.value)
        .map(Value::from)
        .filter(Value::is_object);
    parsed.unwrap_or_default()
}
