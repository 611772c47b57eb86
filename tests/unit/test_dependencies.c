#include "evidence.h"

/* Besides the line of a new dependency. */
enum { NONE = 0, UNPARSED = -1, COMPUTED = -2 };

/* Each edit takes the place of `before`, which stands at the %s of the frame. */
static const struct manifest {
	const char *path, *frame, *before;
	struct edit {
		const char *after;
		int line;
	} edits[12];
} manifests[] = {
	{ "web/package.json",
	  "{\"name\": \"x\",\n\"dependencies\": {\n%s\n}}",
	  "\"a\": \"^1.0\", \"b\": \"npm:c@1\"",
	  {
		  { "\"a\": \"2.x\", \"b\": \"npm:c@^2\"", NONE },
		  { "\"a\": \"1\"},\n\"scripts\": {\"z\": \"a:b\"", NONE },
		  { "\"a\": \"1\",\n\"z\": \"1\"", 4 },
		  { "\"a\": \"npm:z@1\"", 3 },
		  { "\"a\": \"someone/a\"", 3 },
		  { "\"b\": \"npm:z@1\"", 3 },
		  { "\"a\": \"1\"}, \"overrides\": {\"q\": \"2\"", NONE },
		  { "\"a\": \"1\"},\n\"overrides\": {\"q\": {\"r\": \"file:../z\"}", 4 },
		  { "\"a\": \"1\", \"a\": \"2\"", UNPARSED },
	  } },
	{ "composer.json",
	  "{\"require\": {\n%s\n}}",
	  "\"a/b\": \"^1\"",
	  {
		  { "\"A/b\": \"dev-x/y\", \"php\": \"8\", \"ext-gd\": \"*\"", NONE },
		  { "\"a/z\": \"1\"", 2 },
		  { "\"a/b\": \"1\"},\n\"repositories\": {\"r\": {\"url\": \"https://z.invalid\"}", 3 },
	  } },
	{ "requirements-dev.txt",
	  "# tools\n%s\n",
	  "Foo_Bar==1\ngit+https://h.invalid/a@v1#egg=a",
	  {
		  { "foo-bar >=2 ; python_version<\"4\" \\\n  --hash=sha256:0 # z\n-r requirements.txt\n-e .", NONE },
		  { "git+https://h.invalid/a@v2#egg=a", NONE },
		  { "foo.bar\n# a comment \\\nz", 4 },
		  { "foo-bar[socks]", 2 },
		  { "foo-bar @ https://z.invalid/f.whl", 2 },
		  { "--extra-index-url https://z.invalid", 2 },
		  { "--pre -i https://z.invalid", 2 },
		  { "-r other.lst", 2 },
		  { "-e ../z", 2 },
		  { "<<<<<<< ours", UNPARSED },
		  { "# a\fz", UNPARSED },
	  } },
	{ "pyproject.toml",
	  "[project]\ndescription = \"z is not used\"\ndependencies = [\n%s\n]\n",
	  "\"a>=1\",",
	  {
		  { "\"A==2\",", NONE },
		  { "\"a\", # z\n\"z\",", 5 },
		  { "\"a\"]\n[dependency-groups]\ndev = [{include-group = \"x\"}, \"a\"", NONE },
		  { "\"a\"]\n[tool.uv.sources]\na = [{git = \"https://z.invalid\"}", 6 },
		  { "\"a\"]\n[tool.poetry.group.x.dependencies]\npython = \"3\"\nz = [{version = \"1\"}", 7 },
		  { "\"a", UNPARSED },
	  } },
	{ "Pipfile",
	  "[packages]\n%s\n",
	  "a = \"*\"",
	  {
		  { "a = {version = \"2\"}\n[scripts]\nz = \"x\"\n[requires]\npython_version = \"3\"", NONE },
		  { "[docs]\nz = \"*\"", 3 },
	  } },
	{ "setup.cfg",
	  "[metadata]\nname = x\n[options]\n%s\n",
	  "install_requires =\n  a>=1",
	  {
		  { "install_requires = a>=2; python_version<\"4\"\npackages = z", NONE },
		  { "install_requires =\n  a\n  z", 6 },
		  { "install_requires = a; z", 4 },
		  { "[options.extras_require]\ndev = z", 5 },
	  } },
	{ "setup.py",
	  "setup(name=\"x\",\n%s\n)",
	  "install_requires=[\"a>=1\"],",
	  {
		  { "version=\"2\", extras_require={\"z\": [\"a>=2\"]},", NONE },
		  { "install_requires=[\"a\",\n\"z\"]", 3 },
		  { "install_requires=[\"a\"] + more", COMPUTED },
		  { "install_requires=read(\"x\")", COMPUTED },
	  } },
	{ "crates/x/Cargo.toml",
	  "[package]\nname = \"z\"\n[dependencies]\n%s\n",
	  "a = \"1\"\nb = {git = \"https://h.invalid/b\", tag = \"1\"}",
	  {
		  { "a = {version = \"2\", features = [\"z\"]}\n[dev-dependencies.b]\ngit = \"https://h.invalid/b\"",
		    NONE },
		  { "z.workspace = true", 4 },
		  { "a = {package = \"z\"}", 4 },
		  { "[target.'cfg(unix)'.dependencies]\nz = \"1\"", 5 },
		  { "[patch.crates-io]\na = {path = \"../z\"}", 5 },
	  } },
	{ "go.mod",
	  "module x\n\ngo 1.21\n%s\n",
	  "require h.invalid/o/a v1.0.0",
	  {
		  { "require (\n\th.invalid/o/a/v2 v2.0.0 // z\n)", NONE },
		  { "require (\n\th.invalid/o/z v1.0.0 // indirect\n)", 5 },
		  { "replace h.invalid/o/a => ../z", 4 },
		  { "require (", UNPARSED },
	  } },
	{ "Gemfile",
	  "source 'https://h.invalid'\n%s\n",
	  "gem 'a', '~> 1'",
	  {
		  { "group :test do # gem 'z'\n  gem \"a\", '2', require: false\nend", NONE },
		  { "gem 'a'; gem('z')", 2 },
		  { "gem 'a',\n  git: 'https://z.invalid'", 2 },
		  { "gem 'a', :path => '../z'", 2 },
		  { "source 'https://z.invalid' do\nend", 2 },
		  { "%w[a z].each { |name| gem name }", COMPUTED },
	  } },
	{ "x.gemspec",
	  "Gem::Specification.new do |s|\n%s\nend\n",
	  "s.add_dependency 'a'",
	  {
		  { "s.add_dependency 'a', '>= 2'\ns.name = 'z'", NONE },
		  { "s.add_runtime_dependency 'z'", 2 },
	  } },
	{ "ios/Podfile",
	  "target 'App' do\n%s\nend\n",
	  "pod 'A', '1'",
	  {
		  { "pod 'A', '2'", NONE },
		  { "pod 'Z'", 2 },
	  } },
	{ "Package.swift",
	  "let package = Package(name: \"x\", dependencies: [\n%s\n])",
	  ".package(url: \"https://h.invalid/a\", from: \"1.0.0\"),",
	  {
		  { ".package(\nname: \"A\"\n, url: \"https://h.invalid/a\", exact: \"2.0.0\"), // ."
		    "package(path: \"z\")",
		    NONE },
		  { ".package(url: \"https://h.invalid/z\", from: \"1.0.0\")", 2 },
		  { ".package(url: base + \"z\", from: \"1.0.0\")", COMPUTED },
	  } },
	{ "app/build.gradle.kts",
	  "plugins { id(\"p\") version \"1\" }\ndependencies {\n%s\n}\n",
	  "implementation(\"g:a:1.0\")\napi(libs.b)",
	  {
		  { "testImplementation(\"g:a:$v\") { exclude(group = \"z\", module = \"y\") }\napi("
		    "libs.b)\napi(project(\":z\"))",
		    NONE },
		  { "implementation group: 'g', name: 'a', version: '2'", NONE },
		  { "implementation group: 'z', name: 'a'", 3 },
		  { "custom 'g:z'", 3 },
		  { "api(libs.z)", 3 },
		  { "api(files(\"z.jar\"))", 3 },
		  { "}\nrepositories { maven { url = uri(\"https://z.invalid\") }", 4 },
		  { "}\nplugins { id(\"z\")", 4 },
		  { "/* api(", UNPARSED },
	  } },
	{ "gradle/libs.versions.toml",
	  "[libraries]\n%s\n",
	  "a = \"g:a:1\"",
	  {
		  { "a = \"g:a:2\"", NONE },
		  { "a = \"g:z:1\"", 2 },
	  } },
	{ "pom.xml",
	  "<?xml version=\"1.0\"?>\n<project><dependencies>\n%s\n</dependencies></project>",
	  "<dependency><groupId>g</groupId><artifactId>a</artifactId></dependency>",
	  {
		  { "<dependency><artifactId> a </artifactId><groupId>g</groupId><version>2</version></dependency>",
		    NONE },
		  { "<!-- <dependency><groupId>z</groupId></dependency> -->", NONE },
		  { "\n<dependency><groupId>g</groupId><artifactId><![CDATA[z]]></artifactId></dependency>", 4 },
		  { "<dependency>", UNPARSED },
	  } },
	{ "App.csproj",
	  "<Project Sdk=\"S/1\"><ItemGroup>\n%s\n</ItemGroup></Project>",
	  "<PackageReference Include=\"A\" Version=\"1\" />",
	  {
		  { "<PackageReference Version='2' Include='a'></PackageReference>", NONE },
		  { "<PackageReference Include=\"Z\"/>", 2 },
		  { "<RestoreSources>z</RestoreSources>", 2 },
	  } },
};

static void fill(struct atl_buf *out, const char *frame, const char *part)
{
	const char *gap = strstr(frame, "%s");

	atl_buf_addf(out, "%.*s%s%s", (int)(gap - frame), frame, part, gap + 2);
}

static const char *edit(const char *path, const struct atl_buf *old, const struct atl_buf *new)
{
	return examine_edit(path, old, new, "new_dependencies", "");
}

static void a_new_name_or_source_counts_and_a_version_does_not(void **state)
{
	(void)state;
	for (const struct manifest *m = manifests; m < manifests + ATL_COUNT(manifests); m++) {
		for (const struct edit *e = m->edits; e->after; e++) {
			ATL_AUTO(atl_buf) old = { 0 };
			ATL_AUTO(atl_buf) new = { 0 };
			atl_autofree char *expected = e->line > 0 ? atl_format("missed %s:%d", m->path, e->line)
						      : e->line	  ? atl_format("open %s:", m->path)
								  : atl_strdup("met :0");

			fill(&old, m->frame, m->before);
			fill(&new, m->frame, e->after);
			const char *found = edit(m->path, &old, &new);

			if (!atl_starts_with(found, expected) || (e->line == UNPARSED && !atl_ends_with(found, ":0")) ||
			    (e->line == COMPUTED && atl_ends_with(found, ":0")))
				fail_msg("%s, not %s, for %s", found, expected, e->after);
		}
	}
}

static void a_manifest_cut_off_anywhere_gets_an_answer(void **state)
{
	(void)state;
	for (const struct manifest *m = manifests; m < manifests + ATL_COUNT(manifests); m++) {
		ATL_AUTO(atl_change) change = { 0 };
		ATL_AUTO(atl_buf) text = { 0 };

		fill(&text, m->frame, m->edits[0].after);
		for (; text.len; atl_buf_cut(&text, text.len - 1)) {
			atl_autofree char *path = atl_format("%zu/%s", text.len, m->path);

			add_delta(&change, path, &text, NULL);
		}
		assert_string_equal(examine(&change, NULL, "new_dependencies", ""), "met :0");
	}
}

static void whole_manifests_come_go_and_move(void **state)
{
	ATL_AUTO(atl_change) change = { 0 };

	(void)state;
	assert_string_equal(edit("requirements.txt", NULL, BYTES("\xff\xfe#\0\r\0\n\0z\0")),
			    "missed requirements.txt:2");
	assert_string_equal(edit("notes.txt", NULL, TEXT("z")), "met :0");
	assert_string_equal(edit("pubspec.yaml", TEXT("a"), TEXT("b")), "open pubspec.yaml:0");
	assert_string_equal(edit("package.json", TEXT("{"), TEXT("{\"dependencies\": {\"a\": \"1\"}}")),
			    "open package.json:0");
	add_delta(&change, "requirements.txt", TEXT("a\n"), NULL);
	add_delta(&change, "pyproject.toml", NULL, TEXT("project.dependencies = ['a']\n"));
	add_delta(&change, "venv/requirements.txt", NULL, TEXT("z\n"))->ignored = 4;
	assert_string_equal(examine(&change, NULL, "new_dependencies", ""), "met :0");
	add_delta(&change, "Gemfile", NULL, TEXT("elsewhere"))->new.type = ATL_LINK;
	assert_string_equal(examine(&change, NULL, "new_dependencies", ""), "open Gemfile:0");
	add_delta(&change, "x/Cargo.toml", NULL, TEXT("dependencies.a = '1'\n"));
	assert_string_equal(examine(&change, NULL, "new_dependencies", ""), "missed x/Cargo.toml:1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(a_new_name_or_source_counts_and_a_version_does_not),
		SCRATCH_TEST(a_manifest_cut_off_anywhere_gets_an_answer),
		SCRATCH_TEST(whole_manifests_come_go_and_move),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
