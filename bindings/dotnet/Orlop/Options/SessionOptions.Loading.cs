using System.Runtime.InteropServices;
using Orlop.Interop;

namespace Orlop;

// What a model is given as it loads: weights, sizes and operators.
public unsafe partial class SessionOptions
{
    private const string DataFolderKey = "session.model_external_initializers_file_folder_path";

    private readonly DisposableList<SafeHandle> _owned = [];
    private readonly Dictionary<string, TensorHandle> _initializers = [];
    private readonly Dictionary<string, NativeBuffer> _dataFiles = [];
    private readonly Dictionary<string, long> _namedSizes = [], _denotedSizes = [];
    private readonly List<PluginHandle> _plugins = [];

    /// <summary>
    /// Supplies a weight with no copy, so that sessions share it. Its elements must not change.
    /// </summary>
    public void AddInitializer(string name, OrtValue ortValue) =>
        Supply([(name, ortValue)], tensor => tensor.Retain());

    /// <summary>Supplies a copy of each value for the initializer of its name, or none.</summary>
    public void AddExternalInitializers(
        IReadOnlyCollection<string> names, IReadOnlyCollection<OrtValue> values)
    {
        ArgumentNullException.ThrowIfNull(names);
        ArgumentNullException.ThrowIfNull(values);
        if (names.Count != values.Count)
        {
            throw new ArgumentException($"there are {names.Count} names for {values.Count} values");
        }
        Supply([.. names.Zip(values)], tensor => tensor.Copy());
    }

    /// <summary>Gives a copy of the bytes as the model's data file of that name.</summary>
    public void AddExternalDataFile(string name, ReadOnlySpan<byte> bytes)
    {
        RequireNew(_dataFiles, name);
        _dataFiles[name] = Own(NativeBuffer.Copy(bytes));
    }

    /// <summary>Reads a stream of any size as the model's data file of that name.</summary>
    public void AddExternalDataFile(string name, Stream stream)
    {
        RequireNew(_dataFiles, name);
        _dataFiles[name] = Own(NativeBuffer.Read(stream));
    }

    /// <summary>Fixes each dimension with a denotation, such as "DATA_BATCH".</summary>
    public void AddFreeDimensionOverride(string dimDenotation, long dimValue)
    {
        ThrowIfDisposed();
        _denotedSizes[dimDenotation] = dimValue;
    }

    /// <summary>Fixes each dimension with a name, such as "batch".</summary>
    public void AddFreeDimensionOverrideByName(string dimName, long dimValue)
    {
        ThrowIfDisposed();
        _namedSizes[dimName] = dimValue;
    }

    /// <summary>
    /// Loads a library of operators, written for ONNX Runtime or for Orlop. It is unloaded when
    /// these options and all that was made with them are disposed of.
    /// </summary>
    public void RegisterCustomOpLibrary(string libraryPath)
    {
        ThrowIfDisposed();
        ArgumentNullException.ThrowIfNull(libraryPath);
        Native.Check(Native.orlop_plugin_load(libraryPath, out var plugin));
        _plugins.Add(Own(plugin));
    }

    /// <summary>
    /// Loads a library of operators, and gives a handle that also keeps it loaded. Give that to
    /// <see cref="NativeLibrary.Free"/> once, at any time: sessions have their own.
    /// </summary>
    public void RegisterCustomOpLibraryV2(string libraryPath, out IntPtr libraryHandle)
    {
        RegisterCustomOpLibrary(libraryPath);
        libraryHandle = NativeLibrary.Load(
            File.Exists(libraryPath) ? Path.GetFullPath(libraryPath) : libraryPath);
    }

    /// <summary>Loads the library of ONNX Runtime Extensions, from the program's folders.</summary>
    public void RegisterOrtExtensions()
    {
        string library = OperatingSystem.IsWindows() ? "ortextensions.dll" : "libortextensions.so";
        string folders = AppContext.GetData("NATIVE_DLL_SEARCH_DIRECTORIES") as string ?? "";
        string? path = folders.Split(Path.PathSeparator, StringSplitOptions.RemoveEmptyEntries)
            .Append(AppContext.BaseDirectory)
            .Select(folder => Path.Combine(folder, library))
            .FirstOrDefault(File.Exists);
        RegisterCustomOpLibrary(path ?? throw new OnnxRuntimeException(
            ErrorCode.NoSuchFile,
            $"the program has no {library}; add Microsoft.ML.OnnxRuntime.Extensions to it"));
    }

    /// <summary>New native options for loading, which the caller owns.</summary>
    internal LoadOptionsHandle ToLoadOptions()
    {
        ThrowIfDisposed();
        Native.Check(Native.orlop_load_options_create(out var loading));
        try
        {
            AddWeightsTo(loading);
            FixSizesIn(loading);
            _plugins.ForEach(
                plugin => Native.Check(Native.orlop_load_options_add_plugin(loading, plugin)));
            return loading;
        }
        catch
        {
            loading.Dispose();
            throw;
        }
    }

    /// <summary>For a graph that has these operators, but not this model's weights.</summary>
    internal SessionOptions OnlyPlugins()
    {
        ThrowIfDisposed();
        var borrower = new SessionOptions();
        borrower._plugins.AddRange(_plugins);
        return borrower;
    }

    private void AddWeightsTo(LoadOptionsHandle loading)
    {
        string? folder = ConfigEntry(DataFolderKey);
        Native.Check(Native.orlop_load_options_set_data_folder(loading, folder));
        foreach ((string name, TensorHandle tensor) in _initializers)
        {
            Native.Check(Native.orlop_load_options_add_initializer(loading, name, tensor));
        }
        foreach ((string name, NativeBuffer file) in _dataFiles)
        {
            Native.Check(Native.orlop_load_options_borrow_data_file(
                loading, name, file.Pointer, file.Size, Loan.Release, file.Lend()));
        }
    }

    private void FixSizesIn(LoadOptionsHandle loading)
    {
        foreach ((string name, long size) in _namedSizes)
        {
            Native.Check(Native.orlop_load_options_fix_dimension(loading, name, size));
        }
        foreach ((string name, long size) in _denotedSizes)
        {
            Native.Check(Native.orlop_load_options_fix_denoted_dimension(loading, name, size));
        }
    }

    /// <summary>All are checked first, so that a refused one leaves the options alone.</summary>
    private void Supply(
        (string Name, OrtValue Value)[] weights, Func<TensorHandle, TensorHandle> take)
    {
        var accepted = new Dictionary<string, TensorHandle>();
        foreach ((string name, OrtValue value) in weights)
        {
            RequireNew(_initializers, name);
            RequireNew(accepted, name);
            ArgumentNullException.ThrowIfNull(value);
            accepted[name] = value.IsTensor
                ? value.Tensor
                : throw Errors.InvalidArgument($"the initializer '{name}' must be a tensor");
        }
        foreach ((string name, TensorHandle tensor) in accepted)
        {
            _initializers[name] = Own(take(tensor));
        }
    }

    private void RequireNew<T>(Dictionary<string, T> added, string name)
    {
        ThrowIfDisposed();
        ArgumentNullException.ThrowIfNull(name);
        if (added.ContainsKey(name))
        {
            throw Errors.InvalidArgument($"'{name}' has been added already");
        }
    }

    private T Own<T>(T handle)
        where T : SafeHandle
    {
        _owned.Add(handle);
        return handle;
    }
}
