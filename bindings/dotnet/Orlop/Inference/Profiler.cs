using System.Globalization;
using Orlop.Interop;

namespace Orlop;

/// <summary>A session's profile, and the file that it is bound for.</summary>
internal sealed class Profiler : IDisposable
{
    private const ulong NanosecondsPerMillisecond = 1_000_000;

    private readonly object _gate = new();
    private readonly ProfileHandle _profile;
    private string _path;

    /// <summary>Has what is made with <paramref name="running"/> record.</summary>
    public Profiler(string prefix, SessionOptionsHandle running)
    {
        Native.Check(Native.orlop_profile_create(out _profile));
        Native.Check(Native.orlop_session_options_set_profile(running, _profile));
        StartTime = Native.orlop_profile_start_time(_profile);
        string stamp = DateTimeOffset
            .FromUnixTimeMilliseconds((long)(StartTime / NanosecondsPerMillisecond))
            .ToLocalTime()
            .ToString("yyyy-MM-dd_HH-mm-ss_fff", CultureInfo.InvariantCulture);
        _path = $"{prefix}_{stamp}.json";
    }

    public ulong StartTime { get; }

    /// <summary>Writes the file and gives its path; after that, gives "".</summary>
    public string End()
    {
        lock (_gate)
        {
            string path = _path;
            if (path != "")
            {
                Native.orlop_profile_stop(_profile);
                Native.Check(Native.orlop_profile_save(_profile, path));
                _path = "";
            }
            return path;
        }
    }

    /// <summary>For an owner's Dispose, which must not throw.</summary>
    public void EndAndDispose()
    {
        try
        {
            End();
        }
        catch (Exception error) when (error is OnnxRuntimeException or InsufficientMemoryException)
        {
            OrtEnv.Warn(error.Message);
        }
        Dispose();
    }

    public void Dispose()
    {
        lock (_gate)
        {
            _path = "";
            _profile.Dispose();
        }
    }
}
