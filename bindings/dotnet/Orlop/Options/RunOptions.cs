using Orlop.Interop;

namespace Orlop;

/// <summary>What may differ from run to run. Any thread may use them at any time.</summary>
public sealed class RunOptions : IDisposable
{
    private readonly object _gate = new();
    private readonly List<(SharedHandle Adapter, double Scale)> _adapters = [];

    // Each run has native options of its own, so that its token stops no other.
    private readonly HashSet<RunOptionsHandle> _runs = [];
    private bool _terminate, _isDisposed;
    private TimeSpan? _timeout;

    /// <summary>While it is set, runs with these options fail, also those under way.</summary>
    public bool Terminate
    {
        get => _terminate;
        set
        {
            lock (_gate)
            {
                ObjectDisposedException.ThrowIf(_isDisposed, this);
                _terminate = value;
                foreach (RunOptionsHandle run in value ? _runs : [])
                {
                    Native.orlop_run_options_cancel(run, 1);
                }
            }
        }
    }

    /// <summary>How long each later run may take before it fails; null for no limit.</summary>
    public TimeSpan? Timeout
    {
        get => _timeout;
        set
        {
            if (value <= TimeSpan.Zero)
            {
                throw Errors.InvalidArgument($"the timeout is {value}, but must be above 0");
            }
            lock (_gate)
            {
                _timeout = value;
            }
        }
    }

    /// <summary>The tag on a run's messages.</summary>
    public string LogId { get; set; } = "";

    /// <summary>The least grave messages to log. Until it is set, the session decides.</summary>
    public OrtLoggingLevel LogSeverityLevel
    {
        get => OwnLogLevel ?? OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING;
        set => OwnLogLevel = value;
    }

    /// <summary>Ignored.</summary>
    public int LogVerbosityLevel { get; set; }

    internal OrtLoggingLevel? OwnLogLevel { get; private set; }

    /// <summary>Accepts one of ONNX Runtime's config entries, and ignores it.</summary>
    public void AddRunConfigEntry(string configKey, string configValue)
    {
        ObjectDisposedException.ThrowIf(_isDisposed, this);
        if (string.IsNullOrEmpty(configKey))
        {
            throw Errors.InvalidArgument("the key of a config entry is empty");
        }
    }

    /// <summary>Has runs add the adapter's changes, times the scale, to those of others.</summary>
    public void AddActiveLoraAdapter(OrtLoraAdapter loraAdapter, double scale = 1)
    {
        ArgumentNullException.ThrowIfNull(loraAdapter);
        lock (_gate)
        {
            // The native options check the adapter now, which is better than in a later run.
            using RunOptionsHandle trial = ToNative();
            using var adapter = new Lease(loraAdapter.Handle);
            Native.Check(Native.orlop_run_options_add_adapter(trial, adapter.Pointer, scale));
            _adapters.Add((new SharedHandle(loraAdapter.Handle), scale));
        }
    }

    /// <summary>Has later runs use no adapter.</summary>
    public void ClearActiveLoraAdapters()
    {
        lock (_gate)
        {
            _adapters.ForEach(active => active.Adapter.Dispose());
            _adapters.Clear();
        }
    }

    /// <summary>Lets go of the adapters. Runs that are under way go on.</summary>
    public void Dispose()
    {
        lock (_gate)
        {
            _isDisposed = true;
            ClearActiveLoraAdapters();
        }
    }

    /// <summary>Native options that Terminate reaches, until they are given to EndRun.</summary>
    internal RunOptionsHandle BeginRun()
    {
        lock (_gate)
        {
            RunOptionsHandle run = ToNative();
            Native.orlop_run_options_cancel(run, _terminate ? 1 : 0);
            _runs.Add(run);
            return run;
        }
    }

    internal void EndRun(RunOptionsHandle run)
    {
        lock (_gate)
        {
            _runs.Remove(run);
            run.Dispose();
        }
    }

    private RunOptionsHandle ToNative()
    {
        ObjectDisposedException.ThrowIf(_isDisposed, this);
        Native.Check(Native.orlop_run_options_create(out var options));
        Native.Check(Native.orlop_run_options_set_timeout(options, _timeout?.TotalSeconds ?? 0));
        foreach ((SharedHandle adapter, double scale) in _adapters)
        {
            using var lease = new Lease(adapter);
            Native.Check(Native.orlop_run_options_add_adapter(options, lease.Pointer, scale));
        }
        return options;
    }
}
