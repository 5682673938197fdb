use super::table::{Folder, NOTHING, Proposal, Toolchain};

/// RubyGems and Bundler.
pub(super) const RUBY: Toolchain = Toolchain {
    manifests: r"(?:^|/)Gemfile(?:\.lock)?$ | \.gemspec$",
    steering: r"(?:^|/)\.bundle/",
    detect,
    // Ruby still finds the gems that are installed in its usual places.
    caches: &[
        ("BUNDLE_USER_CACHE", "bundler"),
        ("GEM_HOME", "gems"),
        ("GEM_SPEC_CACHE", "gem-specs"),
    ],
    logins: &[".gem/credentials", ".local/share/gem/credentials"],
    settings: &[(".bundle/config", None)],
    login_variables: r"^BUNDLE_",
    ..NOTHING
};

fn detect(folder: &dyn Folder) -> Option<Proposal> {
    let has_minitests = folder.has("test/**/*_test.rb") || folder.has("test/**/test_*.rb");
    let test = if folder.has("spec/**/*_spec.rb") {
        "rspec"
    } else if has_minitests && folder.has("Rakefile") {
        "rake test"
    } else if has_minitests {
        "ruby -Ilib -Itest -e 'Dir[\"./test/**/{*_test,test_*}.rb\"].each { |file| require file }'"
    } else {
        return None;
    };
    Some(match folder.has("Gemfile") {
        true => Proposal::new(format!("bundle exec {test}"), &["bundle install"]),
        false => Proposal::new(test, &[]),
    })
}
