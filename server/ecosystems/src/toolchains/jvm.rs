use super::table::{NOTHING, Toolchain};

/// Maven and Gradle.
pub(super) const JVM: Toolchain = Toolchain {
    manifests: r"(?:^|/)pom\.xml$ | \.gradle(?:\.kts)?$ | \.versions\.toml$",
    steering: r"(?:^|/)(?:gradlew|mvnw|gradle\.properties)$ | (?:^|/)(?:\.mvn|gradle|buildSrc)/",
    caches: &[("GRADLE_USER_HOME", "gradle"), ("MAVEN_USER_HOME", "maven")],
    settings: &[
        (".gradle/gradle.properties", None),
        (".m2/settings.xml", None),
    ],
    moved: &[("GRADLE_USER_HOME", ".gradle")],
    login_variables: r"^(?:MAVEN_|ORG_GRADLE_PROJECT_)",
    ..NOTHING
};
