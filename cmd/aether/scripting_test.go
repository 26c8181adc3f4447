package main

import (
	"slices"
	"strings"
	"testing"

	"aether/internal/testenv"
	"aether/orchestrator/run"
)

// breaksKnownTests takes a project whose tests pass, but for some that fail on "+ 0" in source and are known to.
// Making that "+ 1" must fail just the named tests, and the counts are those of the project as it is.
func (w *world) breaksKnownTests(source string, counts run.Counts, names ...string) {
	w.Helper()
	r := w.json(exitFailed, "run", "--", "sed", "-i", "s/+ 0/+ 1/", source)
	var failed []string
	for _, change := range r.TestDiff {
		if change.Before == run.TestPassed && change.After == run.TestFailed && change.Message != "" {
			failed = append(failed, change.Test)
		}
	}
	slices.Sort(failed)
	if r.Status != run.Failed || !slices.Equal(failed, names) {
		w.Errorf("it is %s, with %+v\n%s", r.Status, r.TestDiff, w.try("logs").stdout)
	}
	if got := r.Checks[0].Counts; got == nil || *got != counts {
		w.Errorf("the counts are %+v, want %+v", got, counts)
	}
}

// excuses requires that a command can be made to pass without the tests that are known to fail.
func (w *world) excuses(command string, names ...string) {
	w.Helper()
	w.write("aether.toml", "[checks.test]\nrun = \"sh -c '"+command+"'\"\nknown_failures = ['"+strings.Join(names, "', '")+"']\n")
	w.aether(0, "trust")
	w.json(0, "run", "--", "touch", "new")
}

func TestRuby(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "rspec")
	w := newWorld(t, "native", "")
	// The user has two gems, of which the project needs one.
	w.asUser(`cd ~; for name in dep other; do
		home=$(ruby -e 'print Gem.user_dir'); mkdir -p $home/specifications $home/gems/$name-1.0/lib
		echo "DEP = 42" >$home/gems/$name-1.0/lib/$name.rb
		echo "Gem::Specification.new { |s| s.name = '$name'; s.version = '1.0' }" >$home/specifications/$name-1.0.gemspec
	done`)
	w.write("lib/n.rb", "require 'dep'\nN = DEP + 0\n",
		"mini.rb", `require "minitest/autorun"; require "n"
			describe "N" do
			  it("is <42>") { assert_equal 42, N }
			  it("is alone") { assert_empty Gem::Specification.find_all_by_name("other") }
			  it("starts a runner") { assert system("ruby", "-Ilib", "unit.rb", "-n", "test_later", out: File::NULL) }
			  it("is known") { flunk }
			end`,
		"unit.rb", `require "test/unit"; require "n"
			class U < Test::Unit::TestCase
			  data(plain: 42)
			  def test_n(want); assert_equal want, N; end
			  def test_later; omit; end
			  def test_known; flunk; end
			end`,
		"spec/n_spec.rb", `require "n"
			RSpec.describe "N" do
			  it { expect(N).to eq 42 }
			  it "is to do"
			  it("is known") { raise }
			end`)
	w.excuses("ruby -Ilib mini.rb; a=$?; ruby -Ilib unit.rb; b=$?; rspec && exit $((a + b))",
		"mini.rb::N::is known", "unit.rb::U::test_known", "spec/n_spec.rb::N::is known")
	w.breaksKnownTests("lib/n.rb", run.Counts{Passed: 2, Failed: 6, Skipped: 2},
		"mini.rb::N::is <42>", "spec/n_spec.rb::N::it { expect(N).to eq 42 }", "unit.rb::U::test_n[plain]")
}

func TestPHP(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "phpunit")
	testenv.Need(t, "composer")
	w := newWorld(t, "native", "")
	w.write(".gitignore", "vendor\nout\n", "composer.json", `{"autoload": {"classmap": ["src"]}}`,
		"src/N.php", "<?php class N { const N = 42 + 0; }",
		"phpunit.xml", `<phpunit bootstrap="vendor/autoload.php" cacheResult="false">
			<testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites>
			<logging><junit outputFile="out/junit.xml"/></logging></phpunit>`,
		"tests/NTest.php", `<?php class NTest extends PHPUnit\Framework\TestCase {
			static function cases() { return ["a/b" => [42]]; }
			/** @dataProvider cases */
			#[PHPUnit\Framework\Attributes\DataProvider("cases")]
			function testN($want) { $this->assertSame($want, N::N); }
			function testRisky() {}
			function testLater() { $this->markTestSkipped(); }
			function testKnown() { $this->assertFileDoesNotExist("aether.toml"); }
		}`)
	w.asUser("composer dump-autoload --quiet")
	// The installed autoloader does not know of the move.
	w.json(0, "run", "--", "mv", "src/N.php", "src/Moved.php")
	if r := w.json(0, "verify", "--check-cmd", "phpunit --exclude-group install"); r.Checks[0].Counts == nil {
		t.Error("an option's value was taken for a command, and no test was reported")
	}
	w.excuses("phpunit && grep -q testRisky out/junit.xml", "tests/NTest.php::NTest::testKnown")
	w.breaksKnownTests("src/N.php", run.Counts{Passed: 1, Failed: 2, Skipped: 1},
		`tests/NTest.php::NTest::testN with data set "a/b"`)
	w.json(exitFailed, "run", "--", "sh", "-c", "echo 'exit(0);' >>src/N.php")
}

func TestPerl(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "prove")
	w := newWorld(t, "native", "")
	w.write(".gitignore", "local\n", "local/lib/perl5/Dep.pm", "package Dep; sub n { 42 } 1;",
		"Makefile.PL", "use ExtUtils::MakeMaker; WriteMakefile(NAME => 'N');",
		"lib/N.pm", "package N; use Dep; sub n { Dep::n() + 0 } 1;",
		"t/later.t", "use Test::More skip_all => 'later';",
		"t/n.t", `use Test::More; use N; is N::n(), 42, 'is "42" é'; ok 1, 'has ' . []; fail 'known'; done_testing;`)
	w.excuses("perl Makefile.PL && make test", "t/n.t::known")
	w.breaksKnownTests("lib/N.pm", run.Counts{Passed: 1, Failed: 2, Skipped: 1}, `t/n.t::is "42" é`)
}

func TestMendingOneUntitledTestDoesNotHideBreakingAnother(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "prove")
	for _, check := range []string{`run = "prove"`, "run = \"sh -c 'perl t/n.t >tap'\"\nreport = 'tap'"} {
		w := newWorld(t, "native", "")
		w.write("N.pm", "sub one { 0 } sub two { 2 } 1;", "aether.toml", "[checks.test]\n"+check,
			"t/n.t", "use Test::More; require './N.pm'; is one(), 1; is two(), 2; done_testing;")
		w.aether(0, "trust")
		if r := w.json(exitFailed, "run", "--", "sed", "-i", "s/0/1/; s/2/3/", "N.pm"); r.Status != run.Failed {
			t.Errorf("with %s, a swap is %s", check, r.Status)
		}
		if r := w.json(exitFailed, "run", "--", "sed", "-i", "s/0/5/", "N.pm"); r.Status != run.NoWorse {
			t.Errorf("with %s, an old failure is %s", check, r.Status)
		}
		if r := w.json(exitFailed, "run", "--", "sed", "-i", "s/is one/ok 1; &/", "t/n.t"); r.Status != run.NoWorse {
			t.Errorf("with %s, a new test above an old failure is %s", check, r.Status)
		}
	}
}

func TestAKnownFailureDoesNotExcuseItsNamesake(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "rspec")
	w := newWorld(t, "native", "")
	w.write("lib/c.rb", "def a = 0\ndef b = 2\n", "spec/c_spec.rb", `require "c"
		describe "C" do
		  it("works") { expect(a).to eq 1 }
		  it("works") { expect(b).to eq 2 }
		  it("other") { }
		end`, "aether.toml", "[checks.test]\nrun = 'rspec'\nknown_failures = ['works']")
	w.aether(0, "trust")
	w.aether(0, "verify") // its outcomes are remembered
	swap := w.try("run", "--", "sed", "-i", "s/0/1/; s/2/3/", "lib/c.rb")
	w.expect(swap, exitFailed, "no-worse", "give each a name of its own")
}

func TestBats(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "bats")
	w := newWorld(t, "native", "")
	w.write("n.sh", "echo $((42 + 0))\n",
		"test/a.bats", "@test 'same' { skip; }\n@test 'known' { false; }\n",
		"test/b.bats", "@test 'same' { [ $(sh n.sh) = 42 ]; }\n")
	w.excuses("bats --formatter junit test", "test/a.bats::known")
	w.breaksKnownTests("n.sh", run.Counts{Failed: 2, Skipped: 1}, "test/b.bats::same")
}
