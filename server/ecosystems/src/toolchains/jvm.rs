use super::table::{Folder, NOTHING, Proposal, Toolchain};

/// Maven and Gradle.
pub(super) const JVM: Toolchain = Toolchain {
    manifests: r"(?:^|/)pom\.xml$ | \.gradle(?:\.kts)?$ | \.versions\.toml$",
    steering: r"(?:^|/)(?:gradlew|mvnw|gradle\.properties)$ | (?:^|/)(?:\.mvn|gradle|buildSrc)/",
    detect,
    leftovers: &[
        (Some("pom.xml"), "target/"),
        (Some("gradlew"), ".gradle/"),
        (Some("gradlew"), "/build/"),
    ],
    caches: &[("GRADLE_USER_HOME", "gradle"), ("MAVEN_USER_HOME", "maven")],
    settings: &[
        (".gradle/gradle.properties", None),
        (".m2/settings.xml", None),
    ],
    moved: &[("GRADLE_USER_HOME", ".gradle")],
    login_variables: r"^(?:MAVEN_|ORG_GRADLE_PROJECT_)",
    ..NOTHING
};

/// The project's own wrapper comes first. A daemon would not outlive its command anyway.
fn detect(folder: &dyn Folder) -> Option<Proposal> {
    let (wrapper, tool, arguments) = match folder.has("pom.xml") {
        true => ("mvnw", "mvn", "--batch-mode test"),
        false if folder.has("[bs]*.gradle*") => {
            // Gradle would otherwise replay the last pass.
            let arguments = "cleanTest test --no-build-cache --no-daemon --console=plain";
            ("gradlew", "gradle", arguments)
        }
        false => return None,
    };
    let program = if folder.has(wrapper) {
        format!("./{wrapper}")
    } else {
        tool.into()
    };
    Some(Proposal::new(format!("{program} {arguments}"), &[]))
}
