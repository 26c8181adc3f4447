<?php
// Makes PHPUnit, Pest and ParaTest report in aether's package protocol. Their interfaces for extensions differ from one
// version to the next, and their options do not. So this adds --log-junit, and reads that file when the process ends.

namespace AetherHook;

final class Session
{
    private const REPORTS = '/.aether/reports';
    /** Matches the arguments with which no test runs. */
    private const OTHER_JOB = '/^(-h|-V|--(help|version|init|(list|check|atleast|warm|dump)-.*'
        . '|(generate|migrate|validate)-configuration))$/';
    /** These are such jobs too, but only as the first argument. Elsewhere they may be an option's value. */
    private const OTHER_COMMANDS = ['install', 'update'];
    /** PCRE refuses a pattern that is much longer. */
    private const LONGEST_FILTER = 20000;

    private $root;
    private $only;
    private $skip;
    private $pid;
    private $events;
    private $junit;
    /** Where the user wants a JUnit file, or null. The runner writes only one. */
    private $usersJUnit;

    /** Returns the command line for the runner. */
    public static function start(array $argv): array
    {
        $request = json_decode((string) @file_get_contents(self::REPORTS . '/request.json'), true);
        $isOtherJob = in_array($argv[1] ?? '', self::OTHER_COMMANDS, true)
            || preg_grep(self::OTHER_JOB, array_slice($argv, 1));
        if (!$request || !class_exists('DOMDocument') || $isOtherJob) {
            return $argv;
        }
        $program = array_shift($argv);
        $runner = strpos(basename($program), 'pest') === 0 ? 'pest' : 'phpunit';
        $session = new self($request, $runner);
        $session->usersJUnit = self::usersJUnit($argv);
        $added = ['--log-junit', $session->junit];
        // Pest has other names for its filter, and a second filter would replace the user's.
        $filter = $runner === 'pest' || preg_grep('/^--filter(=|$)/', $argv) ? '' : $session->filter();
        if ($filter !== '') {
            array_push($added, '--filter', $filter);
        }
        register_shutdown_function([$session, 'finish']);
        return array_merge([$program], $added, $argv);
    }

    private function __construct(array $request, string $runner)
    {
        $this->root = $request['root'] . '/';
        $this->only = array_flip($request['only'] ?? []);
        $this->skip = array_flip($request['skip'] ?? []);
        $this->pid = getmypid();
        $stem = self::REPORTS . '/php-' . bin2hex(random_bytes(8));
        $this->events = "$stem.jsonl";
        $this->junit = "$stem.junit";
        $this->write(['event' => 'start', 'runner' => $runner]);

        // A PHP that a test starts needs no hook, and may not be allowed to open it.
        $folders = array_diff(explode(':', (string) getenv('PHP_INI_SCAN_DIR')), [__DIR__]);
        self::setVariable('PHP_INI_SCAN_DIR', array_filter($folders) ? implode(':', $folders) : null);
        self::setVariable('AETHER_IN_RUNNER', '1');
    }

    private static function setVariable(string $name, ?string $value): void
    {
        if ($value === null) {
            putenv($name);
            unset($_ENV[$name], $_SERVER[$name]);
            return;
        }
        putenv("$name=$value");
        $_SERVER[$name] = $value;
    }

    /** Takes an option out of the arguments, and returns its value. */
    private static function take(array &$argv, string ...$names): ?string
    {
        foreach ($argv as $i => $argument) {
            $parts = explode('=', $argument, 2);
            if (in_array($parts[0], $names, true)) {
                $taken = array_splice($argv, $i, isset($parts[1]) ? 1 : 2);
                return $parts[1] ?? $taken[1] ?? null;
            }
        }
        return null;
    }

    private static function usersJUnit(array &$argv): ?string
    {
        $path = self::take($argv, '--log-junit');
        if ($path !== null) {
            return self::resolve($path, getcwd());
        }
        $copy = $argv;
        $named = self::take($copy, '-c', '--configuration') ?? '.';
        $usual = ["$named/phpunit.xml", "$named/phpunit.dist.xml", "$named/phpunit.xml.dist"];
        $file = current(array_filter(array_merge([$named], $usual), 'is_file'));
        $settings = $file && !array_intersect($argv, ['--no-logging', '--no-configuration']) ? self::load($file) : null;
        $path = $settings ? $settings->evaluate('string(//junit/@outputFile | //log[@type="junit"]/@target)') : '';
        return $path === '' ? null : self::resolve($path, dirname(realpath($file)));
    }

    private static function resolve(string $path, string $folder): string
    {
        return preg_match('~^(/|\w+://)~', $path) ? $path : "$folder/$path";
    }

    private static function load(string $file): ?\DOMXPath
    {
        $document = new \DOMDocument();
        $text = is_file($file) ? file_get_contents($file) : '';
        // A test's output or data may have characters that XML does not allow.
        $text = preg_replace('/[\x00-\x08\x0b\x0c\x0e-\x1f]/', '', $text);
        $options = LIBXML_NONET | LIBXML_NOERROR | LIBXML_NOWARNING | LIBXML_PARSEHUGE;
        return $text !== '' && $document->loadXML($text, $options) ? new \DOMXPath($document) : null;
    }

    /** Returns a pattern for the tests to run, or "". A wanted test brings its class, as it may depend on another. */
    private function filter(): string
    {
        $classes = $skipped = [];
        foreach (array_keys($this->only) as $name) {
            $parts = explode('::', $name, 3);
            $classes[] = count($parts) === 3 ? preg_quote("$parts[1]::", '/') : '';
        }
        foreach (array_keys($this->skip) as $name) {
            $parts = explode('::', $name, 2);
            $skipped[] = preg_quote(end($parts), '/');
        }
        $pattern = $skipped ? '(?!(?:' . implode('|', $skipped) . ')$)' : '';
        $pattern .= $classes ? '(?:' . implode('|', array_unique($classes)) . ')' : '';
        return $pattern === '' || strlen($pattern) > self::LONGEST_FILTER ? '' : "/^$pattern/";
    }

    /** Without a whole JUnit file the session does not end, as when a test has called exit(). */
    public function finish(): void
    {
        $report = getmypid() === $this->pid ? self::load($this->junit) : null;
        if (!$report) {
            return;
        }
        if ($this->usersJUnit !== null) {
            is_dir(dirname($this->usersJUnit)) || @mkdir(dirname($this->usersJUnit), 0777, true);
            @copy($this->junit, $this->usersJUnit);
        }
        foreach ($report->query('//testcase') as $case) {
            $this->record($report, $case);
        }
        $this->write(['event' => 'end']);
    }

    private function record(\DOMXPath $report, \DOMElement $case): void
    {
        // PHPUnit 9 writes a risky test as an error, though that passes.
        $failure = $report->query('failure | error[not(contains(@type, "PHPUnit\Framework\Risky")'
            . ' or contains(@type, "PHPUnit\Framework\OutputError") or contains(@type, "CoveredCode")'
            . ' or contains(@type, "CoversAnnotation"))]', $case)->item(0);
        $message = $failure ? str_replace($this->root, '', trim($failure->textContent)) : '';
        $file = explode('::', $case->getAttribute('file'))[0]; // Pest adds the test's title
        $parts = array_filter([$file, $case->getAttribute('class'), $case->getAttribute('name')], 'strlen');
        $name = str_replace($this->root, '', implode('::', $parts));
        if ($name === 'Error' || $name === 'Warning') { // PHPUnit 9's names for a class or data that it cannot load
            $failure && $this->write(['event' => 'error', 'name' => 'phpunit', 'message' => $message]);
            return;
        }
        if ($this->only && !isset($this->only[$name])) {
            return;
        }
        $outcome = $report->query('skipped', $case)->length > 0 ? 'skipped' : 'passed';
        $this->write([
            'event' => 'test',
            'name' => $name,
            'outcome' => $failure ? 'failed' : $outcome,
            'message' => substr($message, 0, 100000),
            'ms' => (int) ((float) $case->getAttribute('time') * 1000),
        ]);
    }

    private function write(array $event): void
    {
        $options = defined('JSON_INVALID_UTF8_SUBSTITUTE') ? JSON_INVALID_UTF8_SUBSTITUTE : JSON_PARTIAL_OUTPUT_ON_ERROR;
        file_put_contents($this->events, json_encode($event, $options) . "\n", FILE_APPEND);
    }
}

$GLOBALS['argv'] = $_SERVER['argv'] = Session::start($_SERVER['argv']);
$GLOBALS['argc'] = $_SERVER['argc'] = count($_SERVER['argv']);
