use super::*;

const VALUE: &str = "9fK2mQ7x_Lp4/Zr8";

#[test]
fn secret_names_are_told_from_their_look_alikes() {
    let secret = "OPENAI_API_KEY GH_TOKEN CLIENT_SECRET PGPASSWORD DB_PASS MYSQL_PWD \
        AWS_ACCESS_KEY_ID AWS_BEARER_TOKEN_BEDROCK SECRET_KEY_BASE apiKey _authToken _auth";
    let open = "PWD PATH KEYBOARD MONKEY TOKENIZERS_PARALLELISM MAX_THINKING_TOKENS XAUTHORITY \
        GIT_CONFIG_KEY_0 GIT_AUTHOR_NAME OAUTH_TOKEN_URL AUTH_PROVIDER COMPASS";

    for name in secret.split_whitespace() {
        assert!(is_secret_name(name), "{name}");
    }
    for name in open.split_whitespace() {
        assert!(!is_secret_name(name), "{name}");
    }
}

fn values(path: &str, text: &str) -> Vec<String> {
    let found = secrets_in_file(path, text).into_iter();
    found.map(|secret| secret.value).collect()
}

#[test]
fn a_secret_is_found_however_its_file_was_saved() {
    for (path, text) in [
        (".env", "A=1\nPAY_KEY=V\nB=2\n"),
        (".env", "\u{feff}PAY_KEY=V\r\nB=2\r\n"),
        (".env", "export PAY_KEY = \"V\" # live\n"),
        (".env", "PAY_KEY='V'"),
        (".env", "PAY_KEY=V  # live\n"),
        (".env", "# OLD_KEY=V\n"),
        (".npmrc", "//registry.example/:_authToken=V\n"),
        ("a.json", r#"{"db":{"host":"x","password":"V"}}"#),
        ("a.yml", "db:\n  password: V\n"),
        ("a.xml", "<server><password>V</password></server>"),
        ("local.py", "SECRET_KEY = 'V'\ntoken = request.headers\n"),
        ("config/master.key", "V\n"),
    ] {
        let text = text.replace('V', VALUE);
        assert_eq!(values(path, &text), [VALUE], "{path}: {text}");
    }
}

#[test]
fn a_password_in_an_address_and_a_token_under_any_name_are_secrets() {
    let token = "ghp_abcdefghij0123456789";
    assert_eq!(
        values(".env", "DATABASE_URL=postgres://app:s3cr3t-p4ss@db/app"),
        ["s3cr3t-p4ss"]
    );
    assert_eq!(values(".env", &format!("GITHUB={token}")), [token]);
}

#[test]
fn a_password_is_found_beside_words_that_also_name_data() {
    for line in [
        "PRIMARY_DB_PASSWORD=%",
        "REDIS_CACHE_PASSWORD=%",
        "COSMOS_PRIMARY_KEY=%",
        "SQL=\"Server=db;User Id=sa;Password=%;\"",
        "DATABASE_URL=postgres://db/app?user=u&password=%",
    ] {
        assert_eq!(values(".env", &line.replace('%', VALUE)), [VALUE], "{line}");
    }
    assert_eq!(
        values(".env", "MAIL_PASSWORD=Xkqjwhzmvbtp"),
        ["Xkqjwhzmvbtp"]
    );
    assert_eq!(values(".env", "TABLE_PRIMARY_KEY=customer_id"), [""; 0]);
}

#[test]
fn ordinary_values_are_no_secrets() {
    for line in [
        "CURRENCY=EUR",
        "USE_TOKEN=true",
        "POSTGRES_PASSWORD=postgres",
        "DATABASE_URL=postgres://postgres:password@localhost/app",
        "SECRET_KEY=dev-secret-key-change-me",
        "API_KEY=your_api_key_here",
        "API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx",
        "API_KEY=${OTHER_API_KEY}",
        "SSH_KEY=~/.ssh/id_ed25519",
        "NEXT_PUBLIC_MAP_KEY=9fK2mQ7xLp4Zr8",
        "RELEASE=9fK2mQ7xLp4Zr8",
    ] {
        assert_eq!(values(".env", line), [""; 0], "{line}");
    }
}

#[test]
fn each_spelling_is_masked() {
    let secrets = Secrets::from_iter(Secret::all_in("PAY_KEY", "a\"b_c/12345"));

    for spelled in [
        "a\"b_c/12345",
        "a\\\"b_c/12345",
        "a\"b\\_c/12345",
        "a%22b_c%2F12345",
    ] {
        let text = format!("é {spelled}{spelled}.");
        assert_eq!(secrets.mask(&text), "é [masked PAY_KEY][masked PAY_KEY].");
        assert_eq!(secrets.found_in(&text).len(), 1);
    }
    assert_eq!(secrets.mask("a\"b_c/1234"), "a\"b_c/1234");
}

#[test]
fn masking_a_value_leaves_its_identifiers() {
    let secrets = Secrets::from_iter(Secret::all_in("A_KEY", VALUE));
    let value = serde_json::json!({"commit": VALUE, "said": [format!("it is {VALUE}")]});

    assert_eq!(
        secrets.mask_inside(value).unwrap(),
        serde_json::json!({"commit": VALUE, "said": ["it is [masked A_KEY]"]})
    );
}

#[test]
fn settings_keep_their_registry_and_lose_their_login() {
    let text =
        "registry=https://me:pw@npm.example/\n//npm.example/:_authToken=x\n; old\nfund=false";

    assert!(holds_login(text) && !holds_login(&without_logins(text)));
    assert_eq!(
        without_logins(text),
        "registry=https://npm.example/\nfund=false\n"
    );
}
